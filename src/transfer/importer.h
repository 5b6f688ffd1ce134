#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "links/destination.h"
#include "links/repository.h"
#include "links/screen.h"
#include "transfer/csv_source.h"

namespace atajo {

struct ImportTally {
  std::size_t imported = 0;
  std::size_t present = 0;  ///< Rows whose link was already there, as after an earlier run.
  std::size_t refused = 0;
};

struct ImportOptions {
  Account owner;
  bool dry_run = false;
  std::function<void(std::size_t row, const Error&)> on_refusal;
};

/// Stores the links of one file. A bad row is refused and the rest go in; a code that is taken is never overwritten,
/// so an interrupted import is simply run again. The change log carries the links to caches and the catalogue.
class Importer {
 public:
  Importer(LinkRepository& links, const DestinationPolicy& destinations, Screen& screen, const Bars& bars,
           const Clock& clock, ImportOptions options);

  /// Fails when the file or the store does. The rows before the fault are in, and in the tally.
  Result<void> run(CsvSource& source, FunctionRef<void()> on_progress);

  [[nodiscard]] const ImportTally& tally() const { return tally_; }

 private:
  [[nodiscard]] Result<Link> to_link(const Result<ImportRow>& row) const;
  std::vector<Result<Link>> screened_links(const std::vector<NumberedRow>& rows, Deadline deadline);
  Result<void> store(const std::vector<NumberedRow>& rows);

  /// As much of the link that has a code as tells whether a row is already there. Whose it is doesn't matter: an export
  /// holds everyone's links, and importing it again must change nothing.
  struct Holder {
    std::uint64_t destination_hash;
    bool active;
  };
  [[nodiscard]] Holder holder_of(const Link& link) const;

  /// For each link, nothing if it went in.
  using Holders = std::vector<std::optional<Holder>>;
  Result<Holders> insert(const std::vector<LinkRepository::New>& links, Deadline deadline);
  Result<Holders> rehearse(const std::vector<LinkRepository::New>& links, Deadline deadline);

  LinkRepository& links_;
  const DestinationPolicy& destinations_;
  Screen& screen_;
  const Bars& bars_;
  const Clock& clock_;
  const ImportOptions options_;
  ImportTally tally_;
  std::unordered_map<std::string, Holder> rehearsed_;  ///< In a dry run: the codes so far.
};

}  // namespace atajo
