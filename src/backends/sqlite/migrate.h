#pragma once

#include "backends/sqlite/connection.h"

namespace atajo::sqlite {

/// Whether the file is behind `schema`. It fails for a file that this program is too old for.
Result<bool> needs_migration(Connection& connection, const sql::Schema& schema);

/// Copies the file to FILE.vN.backup, unless it is new, then applies all the missing steps in one transaction.
/// The caller holds the file's write lock.
Result<void> migrate(Connection& connection, const sql::Schema& schema);

}  // namespace atajo::sqlite
