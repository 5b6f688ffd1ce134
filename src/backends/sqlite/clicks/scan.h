#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "backends/sql/database.h"
#include "clicks/store.h"

/// First clicks, totals and their changes, as ClickStore describes them.
namespace atajo::sqlite::clicks {

/// Cells before `since` have outlived every tier.
Result<std::optional<Time>> scan_earliest(sql::Transaction& transaction, const ClickScope& scope, Time since,
                                          Deadline deadline);

Result<std::vector<LinkTotals>> scan_totals(sql::Transaction& transaction, std::span<const ClickedLink> links,
                                            Deadline deadline);

Result<ChangedTotals> scan_changes(sql::Transaction& transaction, std::string_view cursor, std::size_t limit,
                                   Deadline deadline);

}  // namespace atajo::sqlite::clicks
