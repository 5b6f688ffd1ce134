#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backends/sql/database.h"
#include "backends/sqlite/clicks/page.h"
#include "backends/sqlite/clicks/store.h"
#include "clicks/retention.h"

/// The store is a set of runs, and every answer is a sum over them. A run is pages of cells in the order of their
/// links.
namespace atajo::sqlite::clicks {

struct Run {
  std::int64_t id = 0;
  std::size_t cells = 0;
  Time earliest;
  Time latest;
  std::int64_t changed = 0;
  std::int64_t folding_into = 0;  ///< The run to which its pages are moving, or 0.
  Horizons pruned_to;
};

inline constexpr Horizons never_pruned{{Time::min(), Time::min(), Time::min(), Time::min()}};

/// Oldest first.
Result<std::vector<Run>> list_runs(sql::Transaction& transaction);

/// The id of a new, empty run.
Result<std::int64_t> add_run(sql::Transaction& transaction, const Horizons& pruned_to);

/// What the index knows of a page.
struct PageHead {
  std::int64_t id = 0;
  std::int64_t run = 0;
  std::string first_link;
  std::string last_link;
  Time first_time;  ///< Of the first link's first cell.
  Time earliest;
  Time latest;
  std::size_t size = 0;
};

/// Runs one of the statements that select pages' heads.
Result<std::vector<PageHead>> list_pages(sql::Transaction& transaction, std::string_view statement,
                                         const sql::Values& values);

/// Reads the parts of pages. Each lasts until the same part is read of another page.
class PageReader {
 public:
  explicit PageReader(sql::Transaction& transaction) : transaction_(transaction) {}

  Result<Directory> directory(const PageHead& page);
  Result<Cells> cells(const PageHead& page);

  /// Only a page that is one link's own has one.
  Result<std::optional<Summary>> summary(const PageHead& page);

  /// Takes the page out of its run, and gives its cells.
  Result<std::vector<Cell>> remove(const PageHead& page);

 private:
  Result<void> load(std::string_view statement, const PageHead& page, std::string& bytes);

  sql::Transaction& transaction_;
  std::string directory_;
  std::string summary_;
  std::string cells_;
};

/// The resets of the links in a range of names.
class Resets {
 public:
  static Result<Resets> between(sql::Transaction& transaction, std::string_view first, std::string_view last);

  /// Cells before this time don't count.
  [[nodiscard]] Time of(std::string_view link) const {
    const auto found = times_.find(link);
    return found == times_.end() ? Time::min() : found->second;
  }

 private:
  std::map<std::string, Time, std::less<>> times_;
};

/// Adds links, in order, to a run.
class RunWriter {
 public:
  /// A rollup is trusted to be free of the cells that were reset before its run began.
  enum class Rollups : std::uint8_t { none, write };

  RunWriter(sql::Transaction& transaction, std::int64_t run, const ClickLayout& layout, Rollups rollups = Rollups::none)
      : transaction_(transaction), run_(run), layout_(layout), rollups_(rollups) {}

  /// Takes the entry's link, which must last until finish(), its last click and its change. Cells are in order of time.
  Result<void> add(const Entry& entry, std::span<const Cell> cells);

  Result<void> finish();

 private:
  /// The latest pages, while they all belong to one workspace.
  struct Stretch {
    std::int64_t first_page = 0;
    std::int64_t last_page = 0;
    std::string_view first_link;
    std::string_view last_link;
    std::vector<Cell> cells;
  };

  void hold(Entry entry, std::span<const Cell> cells);
  Result<void> end_page(std::string_view summary = {});
  Result<void> extend_stretch(std::int64_t page);
  Result<void> end_stretch();

  sql::Transaction& transaction_;
  const std::int64_t run_;
  const ClickLayout& layout_;
  const Rollups rollups_;
  std::vector<Entry> entries_;
  std::vector<Cell> cells_;
  Stretch stretch_;
};

/// Brings together the cells of each link, which come in any order.
class Sorter {
 public:
  /// Takes the entry's link, its last click and its change.
  void add(const Entry& entry, std::span<const Cell> cells);

  /// Passes on each link in order, with all its cells as they came. Names last as long as the sorter.
  Result<void> for_each_link(FunctionRef<Result<void>(const Entry&, std::vector<Cell>&)> on_link);

 private:
  struct Piece {
    std::uint32_t name_begin;
    std::uint32_t name_size;
    std::uint32_t cells_begin;
    std::uint32_t cells_size;
    Time last_click;
    std::int64_t changed;
  };

  struct Key {
    std::uint64_t prefix;
    std::size_t piece;
  };

  [[nodiscard]] std::string_view name(const Key& key) const;
  void sort();

  std::string names_;
  std::vector<Cell> cells_;
  std::vector<Piece> pieces_;
  std::vector<Key> keys_;
};

/// Makes a new run of the sorter's cells, in which each of their links has changed.
Result<void> write_sorted(sql::Transaction& transaction, Sorter& sorter, const ClickLayout& layout);

}  // namespace atajo::sqlite::clicks
