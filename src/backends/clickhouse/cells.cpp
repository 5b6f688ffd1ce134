#include "backends/clickhouse/cells.h"

#include <fmt/core.h>

#include <map>
#include <utility>

#include "backends/clickhouse/queries.sql.h"

namespace atajo::clickhouse {
namespace {

using Conditions = std::array<std::string, tier_widths.size()>;

/// For each tier, the SQL condition on a column of times under which a finer level must be read in its place; "" for
/// never. Each is of whole buckets of its tier and implies the next, so the levels share the clicks out exactly.
Conditions passed_over(std::string_view column, const Selection& selection, const Progress& progress) {
  const Range days = cover({selection.range}, 24h).front();
  Conditions conditions;
  Ranges cut;
  std::map<Day, Ranges> lacking;
  for (std::size_t tier = 0; tier < conditions.size(); ++tier) {
    std::string& sql = conditions[tier];
    const Duration width = tier_widths[tier];
    if (tier > 0) {
      for (const Time edge : selection.edges) {
        const bool inside = edge > days.since && edge < days.until && edge != round_down(edge, width);
        if (inside) cut.push_back({.since = edge, .until = edge + 1us});
      }
      cut = cover(std::move(cut), width);
      if (!cut.empty()) sql = fmt::format("(day >= {} AND {})", progress.ageing.pruned[tier - 1], within(column, cut));
      if (tier > selection.coarsest) sql = fmt::format("(day >= {})", progress.ageing.pruned[tier - 1]);
    }
    for (const Unfolded& mark : progress.marks) {
      if (mark.tier == tier && mark.range.overlaps(days)) lacking[mark.day].push_back(mark.range);
    }
    for (auto& [day, ranges] : lacking) {
      ranges = cover(std::move(ranges), width);
      sql += fmt::format("{}(day = {} AND {})", sql.empty() ? "" : " OR ", day, within(column, ranges));
    }
  }
  return conditions;
}

}  // namespace

Duration span_width(Level level) {
  return level < tier_widths.size() ? tier_widths[level] : end_of_time.time_since_epoch();
}

std::string_view table_of(Level level, Detail detail) {
  if (level == 0) return "raw";
  return detail == Detail::labels ? "cells" : "sums";
}

std::string in_level(Level level) { return level == 0 ? "1" : fmt::format("tier = {}", level - 1); }

std::string level_rows(Level level, Detail detail, std::string_view where, const Resets& resets) {
  namespace queries = embedded::queries_sql;
  constexpr std::array<std::string_view, 3> raw{queries::raw_starts, queries::raw_cells, queries::raw_cells};
  constexpr std::array<std::string_view, 3> stored{queries::stored_starts, queries::stored_sums, queries::stored_cells};
  std::string rows =
      fmt::format(fmt::runtime((level == 0 ? raw : stored).at(std::to_underlying(detail))),
                  fmt::arg("where", fmt::format("{} AND {}", in_level(level), where)), fmt::arg("reset", resets.time()),
                  fmt::arg("width", level == 0 ? 1 : tier_widths[level - 1].count()));
  if (level > 0 || detail != Detail::sums) return rows;
  return fmt::format("SELECT day, workspace, link, start, bot, n, latest FROM ({})", rows);
}

Result<Progress> Progress::read(Client& client, Deadline deadline, Needs needs) {
  const Ageing ageing = TRY(Ageing::read(client, deadline));
  Progress progress{.ageing = ageing};
  TRY(client.select(
      fmt::format(fmt::runtime(embedded::queries_sql::unfolded_marks), fmt::arg("sealed", ageing.sealed)), deadline,
      [&](RowReader& row) {
        progress.marks.push_back({.day = static_cast<Day>(row.number()),
                                  .tier = static_cast<std::uint8_t>(std::min(row.number(), tier_widths.size() - 1)),
                                  .range = {.since = row.time(), .until = row.time()},
                                  .id = row.number(),
                                  .noted = row.time(),
                                  .weight = row.integer()});
      },
      needs));
  return progress;
}

std::string selected_rows(const Selection& selection, const Progress& progress) {
  const Conditions by_span = passed_over("span", selection, progress);
  const Conditions by_time = passed_over("time", selection, progress);
  std::string sql;
  for (Level level = 0; level <= by_span.size(); ++level) {
    const std::string needed = level < by_span.size() ? by_span[level] : "1";
    if (needed.empty()) continue;
    std::string where =
        fmt::format("({}) AND {} AND {} AND {}", needed, within("span", cover({selection.range}, span_width(level))),
                    within("time", {selection.range}), selection.where);
    if (level > 0 && !by_time[level - 1].empty()) where += fmt::format(" AND NOT ({})", by_time[level - 1]);
    sql += (sql.empty() ? "" : "UNION ALL\n") + level_rows(level, selection.detail, where, selection.resets) + "\n";
  }
  return sql;
}

}  // namespace atajo::clickhouse
