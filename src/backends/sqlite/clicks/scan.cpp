#include "backends/sqlite/clicks/scan.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cassert>
#include <set>
#include <string>
#include <utility>

#include "backends/sqlite/clicks/clicks.sql.h"
#include "backends/sqlite/clicks/runs.h"
#include "backends/sqlite/clicks/selection.h"
#include "base/text.h"

namespace atajo::sqlite::clicks {
namespace {

namespace statements = embedded::clicks_sql;

/// Takes the cells from before a reset out of the entry's counts.
Result<void> apply_reset(PageReader& reader, const PageHead& page, Time reset, Entry& entry) {
  if (reset <= page.earliest) return {};
  entry.clicks = entry.bots = 0;
  if (reset > page.latest) return {};
  const Cells cells = TRY(reader.cells(page));
  for (std::size_t i = entry.begin; i < entry.end; ++i) {
    const Cell cell = cells[i];
    if (cell.time < reset) continue;
    entry.clicks += cell.count;
    entry.bots += (cell.traits & bot_trait) * cell.count;
  }
  return {};
}

/// Where a follower is in its pass over the links, in order, that changed after the run `since`.
struct Pass {
  std::int64_t since = 0;
  std::int64_t newest = 0;  ///< When the pass began; 0 if it hasn't. The next pass goes on from here.
  std::string after;

  /// An unreadable cursor starts from the beginning, which misses nothing.
  static Pass read(std::string_view cursor) {
    const std::string bytes = from_base64url(cursor).value_or("");
    ByteReader in(bytes);
    const Pass pass{.since = static_cast<std::int64_t>(in.number()),
                    .newest = static_cast<std::int64_t>(in.number()),
                    .after = std::string(in.text())};
    return in.ok() && in.done() ? pass : Pass();
  }

  [[nodiscard]] std::string cursor() const {
    std::string bytes;
    ByteWriter(bytes).number(static_cast<std::uint64_t>(since)).number(static_cast<std::uint64_t>(newest)).text(after);
    return base64url(bytes);
  }
};

/// Adds the run's changed links to `names`, which keeps the first `limit`.
Result<void> find_changes(sql::Transaction& transaction, const Run& run, const Pass& pass, std::size_t limit,
                          std::set<std::string, std::less<>>& names) {
  const auto has_room_for = [&](std::string_view name) { return names.size() < limit || name < *names.rbegin(); };
  const auto add = [&](std::string_view name) {
    if (name <= pass.after || !has_room_for(name)) return;
    names.emplace(name);
    if (names.size() > limit) names.erase(std::prev(names.end()));
  };
  PageReader reader(transaction);
  for (std::string after = pass.after; has_room_for(after);) {
    const auto pages =
        TRY(list_pages(transaction, statements::next_changed_pages, {run.id, sql::Blob{after}, pass.since}));
    if (pages.empty()) break;
    for (const PageHead& page : pages) {
      if (page.first_link == page.last_link) {
        add(page.first_link);
        continue;
      }
      const Directory directory = TRY(reader.directory(page));
      for (std::size_t i = 0; i < directory.size(); ++i) {
        if (const Entry entry = directory[i]; entry.changed > pass.since) add(entry.link);
      }
    }
    after = pages.back().last_link;
  }
  return {};
}

}  // namespace

Result<std::optional<Time>> scan_earliest(sql::Transaction& transaction, const ClickScope& scope, Time since,
                                          Deadline deadline) {
  const Selection selection(scope);
  PageReader reader(transaction);
  std::vector<Entry> entries;
  Time earliest = Time::max();
  const auto may_improve = [&](const auto& part) { return part.earliest < earliest && part.latest >= since; };
  TRY(selection.for_each_page(transaction, deadline, may_improve, [&](const PageHead& page) -> Result<void> {
    if (!may_improve(page)) return {};
    const Resets resets = TRY(Resets::between(transaction, page.first_link, page.last_link));
    selection.find_entries(TRY(reader.directory(page)), entries);
    std::erase_if(entries, [&](const Entry& entry) { return resets.of(entry.link) > page.latest; });
    if (entries.empty()) return {};
    const Cells cells = TRY(reader.cells(page));
    for (const Entry& entry : entries) {
      const Time start = std::max(since, resets.of(entry.link));
      for (std::size_t i = entry.begin; i < entry.end && cells[i].time < earliest; ++i) {
        if (cells[i].time >= start && cells[i].count > 0) earliest = cells[i].time;
      }
    }
    return {};
  }));
  return earliest == Time::max() ? std::nullopt : std::optional(earliest);
}

Result<std::vector<LinkTotals>> scan_totals(sql::Transaction& transaction, std::span<const ClickedLink> links,
                                            Deadline deadline) {
  std::vector<std::string> names;
  for (const ClickedLink& link : links) names.push_back(link_name(link));
  const Selection selection(names);
  absl::flat_hash_map<std::string_view, LinkTotals> found;
  for (const std::string& name : names) found[name];

  PageReader reader(transaction);
  std::vector<Entry> entries;
  const auto every_run = [](const Run& /*run*/) { return true; };
  TRY(selection.for_each_page(transaction, deadline, every_run, [&](const PageHead& page) -> Result<void> {
    selection.find_entries(TRY(reader.directory(page)), entries);
    if (entries.empty()) return {};
    const Resets resets = TRY(Resets::between(transaction, entries.front().link, entries.back().link));
    for (Entry& entry : entries) {
      TRY(apply_reset(reader, page, resets.of(entry.link), entry));
      if (entry.clicks == 0) continue;
      LinkTotals& totals = found.at(entry.link);
      totals.clicks += entry.clicks;
      totals.human_clicks += entry.clicks - entry.bots;
      totals.last_clicked_at = std::max(totals.last_clicked_at.value_or(entry.last_click), entry.last_click);
    }
    return {};
  }));

  std::vector<LinkTotals> totals;
  totals.reserve(names.size());
  for (const std::string& name : names) totals.push_back(found.at(name));
  return totals;
}

Result<ChangedTotals> scan_changes(sql::Transaction& transaction, std::string_view cursor, std::size_t limit,
                                   Deadline deadline) {
  assert(limit > 0);
  const std::vector<Run> runs = TRY(list_runs(transaction));
  const std::int64_t newest = runs.empty() ? 0 : runs.back().id;
  Pass pass = Pass::read(cursor);
  // A cursor from the future belongs to a store that has since been replaced by an older one.
  if (std::max(pass.since, pass.newest) > newest) pass = {};
  if (pass.newest == 0) pass.newest = newest;

  std::set<std::string, std::less<>> names;
  for (const Run& run : runs) {
    if (run.changed > pass.since) TRY(find_changes(transaction, run, pass, limit, names));
  }
  std::vector<ClickedLink> links;
  links.reserve(names.size());
  for (const std::string& name : names) links.push_back(named_link(name));
  const std::vector<LinkTotals> totals = TRY(scan_totals(transaction, links, deadline));

  ChangedTotals changes{.more = names.size() == limit};
  for (std::size_t i = 0; i < links.size(); ++i) {
    changes.entries.push_back({.link = std::move(links[i]), .totals = totals[i]});
  }
  if (changes.more) pass.after = *names.rbegin();
  changes.cursor = (changes.more ? pass : Pass{.since = pass.newest}).cursor();
  return changes;
}

}  // namespace atajo::sqlite::clicks
