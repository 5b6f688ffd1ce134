#pragma once

#include <memory>

#include "backends/sql/database.h"
#include "links/link_store.h"

namespace atajo::sqlite {

/// A write and its entry in the change log share a transaction, so no outcome is ever unknown.
std::unique_ptr<LinkStore> make_link_store(std::unique_ptr<sql::Database> database);

}  // namespace atajo::sqlite
