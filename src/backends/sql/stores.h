#pragma once

#include <memory>

#include "accounts/account_store.h"
#include "accounts/ledger_store.h"
#include "backends/sql/finder.h"
#include "links/catalogue.h"

/// Repositories written once for every SQL engine. The engine supplies the tables.
namespace atajo::sql {

std::unique_ptr<AccountStore> make_account_store(std::shared_ptr<Database> database);
std::unique_ptr<LedgerStore> make_ledger_store(std::shared_ptr<Database> database);
std::unique_ptr<Catalogue> make_catalogue(std::shared_ptr<Database> database, std::unique_ptr<Finder> finder);

}  // namespace atajo::sql
