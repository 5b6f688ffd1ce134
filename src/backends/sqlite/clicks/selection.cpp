#include "backends/sqlite/clicks/selection.h"

#include <algorithm>
#include <utility>

#include "backends/sqlite/clicks/clicks.sql.h"

namespace atajo::sqlite::clicks {
namespace {

std::vector<std::string> names_in(const ClickScope& scope) {
  std::vector<std::string> names;
  if (!scope.links) return names;
  for (const LinkKey& key : *scope.links) append_link_name(names.emplace_back(), scope.workspace, key.domain, key.code);
  return names;
}

}  // namespace

Selection::Selection(std::vector<std::string> names) : names_(std::move(names)) {
  std::ranges::sort(names_);
  names_.erase(std::ranges::unique(names_).begin(), names_.end());
}

Selection::Selection(const ClickScope& scope) : Selection(names_in(scope)) {
  if (scope.links) return;
  ByteWriter(from_).number(static_cast<std::uint64_t>(scope.workspace));
  until_ = past_workspace(from_);
}

Result<void> Selection::for_each_page(sql::Transaction& transaction, Deadline deadline,
                                      FunctionRef<bool(const Run&)> wanted,
                                      FunctionRef<Result<void>(const PageHead&)> on_page) const {
  for (const Run& run : TRY(list_runs(transaction))) {
    if (!wanted(run)) continue;
    for (const PageHead& page : TRY(pages_in(transaction, run))) {
      if (passed(deadline)) return unavailable("A question about clicks took too long.");
      TRY(on_page(page));
    }
  }
  return {};
}

void Selection::find_entries(const Directory& directory, std::vector<Entry>& entries) const {
  entries.clear();
  if (!from_.empty()) {
    const std::size_t end = directory.lower_bound(until_);
    for (std::size_t i = directory.lower_bound(from_); i < end; ++i) entries.push_back(directory[i]);
    return;
  }
  const std::string_view last = directory.link(directory.size() - 1);
  for (auto name = std::ranges::lower_bound(names_, directory.link(0)); name != names_.end() && *name <= last; ++name) {
    const std::size_t index = directory.lower_bound(*name);
    if (index < directory.size() && directory.link(index) == *name) entries.push_back(directory[index]);
  }
}

Result<std::vector<PageHead>> Selection::pages_in(sql::Transaction& transaction, const Run& run) const {
  const auto between = [&](std::string_view first, std::string_view last) {
    return list_pages(transaction, embedded::clicks_sql::pages_between, {run.id, sql::Blob{first}, sql::Blob{last}});
  };
  if (!from_.empty()) return between(from_, until_);

  std::vector<PageHead> pages;
  for (auto name = names_.begin(); name != names_.end();) {
    for (PageHead& page : TRY(between(*name, *name))) {
      if (pages.empty() || pages.back().id != page.id) pages.push_back(std::move(page));
    }
    // The names inside the last page need no search, but its last link may go on in the next.
    ++name;
    if (!pages.empty()) name = std::lower_bound(name, names_.end(), pages.back().last_link);
  }
  return pages;
}

}  // namespace atajo::sqlite::clicks
