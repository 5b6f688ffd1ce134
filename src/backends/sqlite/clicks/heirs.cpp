#include "backends/sqlite/clicks/heirs.h"

#include <utility>

#include "backends/sqlite/clicks/clicks.sql.h"

namespace atajo::sqlite::clicks {
namespace {

/// The names of one workspace's links, and what they become in another.
class Renaming {
 public:
  Renaming(WorkspaceId from, WorkspaceId to) {
    ByteWriter(from_).number(static_cast<std::uint64_t>(from));
    ByteWriter(to_).number(static_cast<std::uint64_t>(to));
    until_ = past_workspace(from_);
  }

  [[nodiscard]] std::string_view first() const { return from_; }
  [[nodiscard]] std::string_view until() const { return until_; }
  [[nodiscard]] std::string of(std::string_view name) const { return to_ + std::string(name.substr(from_.size())); }

 private:
  std::string from_;
  std::string until_;
  std::string to_;
};

Result<void> copy_resets(sql::Transaction& transaction, const Renaming& renaming) {
  std::vector<std::pair<std::string, std::int64_t>> resets;
  TRY(transaction.query(embedded::clicks_sql::resets_between,
                        {sql::Blob{renaming.first()}, sql::Blob{renaming.until()}},
                        [&](const sql::Row& row) { resets.emplace_back(renaming.of(row.bytes(0)), row.integer(1)); }));
  for (const auto& [name, time] : resets)
    TRY(transaction.execute(embedded::clicks_sql::reset, {sql::Blob{name}, time}));
  return {};
}

/// Gives the sorter the workspace's cells, renamed, and leaves the others in the page's run. Returns how many it took.
Result<std::size_t> take_renamed(sql::Transaction& transaction, const PageHead& page, const Renaming& renaming,
                                 const ClickLayout& layout, Sorter& sorter) {
  PageReader reader(transaction);
  const Directory directory = TRY(reader.directory(page));
  const std::size_t first = directory.lower_bound(renaming.first());
  const std::size_t end = directory.lower_bound(renaming.until());
  if (first == end) return 0;

  const std::vector<Cell> cells = TRY(reader.remove(page));
  std::size_t taken = 0;
  RunWriter rest(transaction, page.run, layout);
  for (std::size_t i = 0; i < directory.size(); ++i) {
    const Entry entry = directory[i];
    const auto own = std::span(cells).subspan(entry.begin, entry.end - entry.begin);
    if (i < first || i >= end) {
      TRY(rest.add(entry, own));
      continue;
    }
    sorter.add({.link = renaming.of(entry.link), .last_click = entry.last_click}, own);
    taken += own.size();
  }
  TRY(rest.finish());
  return taken;
}

}  // namespace

Result<WorkspaceId> Heirs::of(WorkspaceId workspace) {
  if (const auto found = known_.find(workspace); found != known_.end()) return found->second;
  const auto heir =
      TRY(transaction_.integer("SELECT heir FROM heirs WHERE workspace = $1", {std::to_underlying(workspace)}));
  return known_[workspace] = heir ? static_cast<WorkspaceId>(*heir) : workspace;
}

Result<bool> advance_handover(sql::Transaction& transaction, WorkspaceId from, WorkspaceId to,
                              const ClickLayout& layout) {
  const WorkspaceId heir = TRY(Heirs(transaction).of(to));
  if (heir == from) return false;
  const sql::Values pair{std::to_underlying(from), std::to_underlying(heir)};
  TRY(transaction.execute("INSERT INTO heirs VALUES ($1, $2) ON CONFLICT DO NOTHING", pair));
  TRY(transaction.execute("UPDATE heirs SET heir = $2 WHERE heir = $1", pair));

  const Renaming renaming(from, heir);
  TRY(copy_resets(transaction, renaming));
  Sorter sorter;
  std::size_t taken = 0;
  for (const Run& run : TRY(list_runs(transaction))) {
    const sql::Values range{run.id, sql::Blob{renaming.first()}, sql::Blob{renaming.until()}};
    for (const PageHead& page : TRY(list_pages(transaction, embedded::clicks_sql::pages_between, range))) {
      if (taken >= layout.fold_cells) break;
      taken += TRY(take_renamed(transaction, page, renaming, layout, sorter));
    }
  }
  if (taken == 0) return false;
  TRY(write_sorted(transaction, sorter, layout));
  return true;
}

}  // namespace atajo::sqlite::clicks
