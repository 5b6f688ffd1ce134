#pragma once

#include <cstdint>
#include <memory>

#include "backends/sql/finder.h"
#include "backends/sqlite/trigrams.h"

namespace atajo::sqlite {

/// These change how fast a page is found, and never which.
struct FinderSizes {
  std::int64_t glance = 2'000;  ///< How many links are tried in the list's order before any index of filters is read.
  std::int64_t few = 4'000;     ///< Up to this many candidates are all read, and sorted.
  trigrams::Batches batches;
};

/// SQLite's planner can't know whether a filter keeps ten links or a million, so this finds out as it goes:
///
/// 1. It glances at the first links in the list's order, which fills the page unless the filter is narrow.
/// 2. It asks the indexes of words, tags, statuses and workspaces for candidates. If they are few, it sorts them.
/// 3. If they are many, it reads only the first: by age, those of the first zones; by a total, those that it meets
///    along that total's index.
std::unique_ptr<sql::Finder> make_finder(const FinderSizes& sizes);

}  // namespace atajo::sqlite
