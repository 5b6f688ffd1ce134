#pragma once

#include <string_view>

#include "backends/sql/database.h"

/// For every transaction that changes users, keys, sessions or plans.
namespace atajo::sql {

/// Call it first. Such transactions then run one at a time on any engine, so what one has checked stays true.
Result<void> lock_accounts(Transaction& transaction);

/// Makes every process read the user's keys and sessions again; "" stands for every user, as a plan's change needs.
/// Needs lock_accounts(). Credentials::doubt() does the same for this process without waiting.
Result<void> note_change(Transaction& transaction, std::string_view user_id);

/// Refuses as `last_admin` unless someone else is an admin and not suspended. Needs lock_accounts().
Result<void> needs_other_admin(Transaction& transaction, std::string_view user_id);

}  // namespace atajo::sql
