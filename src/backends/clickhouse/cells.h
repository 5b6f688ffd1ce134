#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backends/clickhouse/notes.h"

/// Builds the subqueries that every answer and every fold is a sum over. Each gives rows of `day`, `workspace`, `link`,
/// `start`, `bot`, `n` and `latest`, in which no click counts twice.
namespace atajo::clickhouse {

/// With labels, rows also have the five dimensions, `rule`, `qr` and `shown`, and there are many more of them. With
/// starts, they have only `start`, and may repeat, which saves grouping them.
enum class Detail : std::uint8_t { starts, sums, labels };

/// What is folded into the tier of the same number: level 0 is the raw clicks, level 1 the minutes, and so on.
using Level = std::size_t;

/// The width of a level's `span`. The days have one span for all time.
Duration span_width(Level level);

/// The table that holds a level, and the condition that picks it there.
std::string_view table_of(Level level, Detail detail);
std::string in_level(Level level);

/// The rows of one level that meet an SQL condition, less what the resets hide.
std::string level_rows(Level level, Detail detail, std::string_view where, const Resets& resets);

/// How far the folds had come at one moment. Since counts only grow, it stays safe to read by however long after.
struct Progress {
  /// The days that are sealed have no marks.
  static Result<Progress> read(Client& client, Deadline deadline, Needs needs = {});

  Ageing ageing;
  std::vector<Unfolded> marks;
};

struct Selection {
  Detail detail = Detail::sums;
  std::string where = "1";  ///< On `workspace` and `link`.
  Resets resets;
  Range range{.since = Time(), .until = end_of_time};
  std::span<const Time> edges;  ///< No row's bucket lies across one of these, unless the finer tier is gone.
  std::size_t coarsest = tier_widths.size();  ///< No row is of a later tier, unless this one is gone.
};

/// Takes each click from the coarsest level that has it and is fine enough.
std::string selected_rows(const Selection& selection, const Progress& progress);

}  // namespace atajo::clickhouse
