#pragma once

#include "backends/sql/database.h"
#include "clicks/store.h"

namespace atajo::sqlite::clicks {

/// ClickStore::tally. Cells before `since` have outlived every tier.
Result<Tally> scan_tally(sql::Transaction& transaction, const TallyRequest& request, Time since, Deadline deadline);

}  // namespace atajo::sqlite::clicks
