#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "backends/sql/database.h"
#include "clicks/click.h"
#include "clicks/store.h"
#include "telemetry/metrics.h"

/// Cells hold labels by id. An id is never reused.
namespace atajo::sqlite::clicks {

Result<std::optional<std::uint64_t>> find_label(sql::Transaction& transaction, Dimension dimension,
                                                std::string_view label);
Result<std::string> label_name(sql::Transaction& transaction, Dimension dimension, std::uint64_t id);

/// Turns clicks into traits, and adds their new labels to the store as far as the limits allow. For one thread at a
/// time.
class Labeller {
 public:
  Labeller(const ReferrerLimits& limits, Metrics& metrics);

  /// Call it at the start of each transaction, and one of the two below at its end.
  void begin(Time now);
  void committed();
  void rolled_back();

  Result<std::uint64_t> traits(sql::Transaction& transaction, const Click& click, std::string_view link);

 private:
  /// How many referrers have been let in today.
  struct Admissions {
    absl::flat_hash_map<std::string, std::size_t> by_link;
    absl::flat_hash_map<WorkspaceId, std::size_t> by_workspace;
    std::size_t in_all = 0;
  };

  Result<std::uint64_t> look_up(sql::Transaction& transaction, Dimension dimension, const Click& click,
                                std::string_view link);
  bool admit_referrer(WorkspaceId workspace, const std::string& link);

  const ReferrerLimits limits_;
  Counter& overflowed_;
  PerDimension<absl::flat_hash_map<std::string, std::uint64_t>> ids_;
  Time day_;
  Admissions admitted_;
  std::optional<Admissions> admitted_before_;  ///< Kept once this transaction has changed it.
};

}  // namespace atajo::sqlite::clicks
