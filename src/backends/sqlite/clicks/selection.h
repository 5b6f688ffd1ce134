#pragma once

#include <string>
#include <vector>

#include "backends/sqlite/clicks/runs.h"

namespace atajo::sqlite::clicks {

/// Some links, or all those of a workspace, and the way to their pages.
class Selection {
 public:
  explicit Selection(std::vector<std::string> names);
  explicit Selection(const ClickScope& scope);

  /// Visits, run by run and in order, the pages that may hold its links, in the runs that `wanted` likes.
  Result<void> for_each_page(sql::Transaction& transaction, Deadline deadline, FunctionRef<bool(const Run&)> wanted,
                             FunctionRef<Result<void>(const PageHead&)> on_page) const;

  /// Its links among those of a page.
  void find_entries(const Directory& directory, std::vector<Entry>& entries) const;

 private:
  Result<std::vector<PageHead>> pages_in(sql::Transaction& transaction, const Run& run) const;

  std::vector<std::string> names_;

  // The bounds of a workspace's names. They are empty if the links are listed.
  std::string from_;
  std::string until_;
};

}  // namespace atajo::sqlite::clicks
