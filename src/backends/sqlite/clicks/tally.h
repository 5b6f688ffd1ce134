#pragma once

#include "backends/sql/database.h"
#include "clicks/store.h"

namespace atajo::sqlite::clicks {

/// ClickStore::tally. Cells before `since` have outlived every tier.
Result<Tally> scan_tally(sql::Transaction& transaction, const TallyRequest& request, Time since, Deadline deadline);

/// ClickStore::series, likewise.
Result<std::vector<Series>> scan_series(sql::Transaction& transaction, std::span<const ClickedLink> links,
                                        std::span<const Time> edges, Time since, Deadline deadline);

}  // namespace atajo::sqlite::clicks
