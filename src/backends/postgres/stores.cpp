#include "backends/postgres/stores.h"

#include <array>

#include "backends/postgres/database.h"
#include "backends/postgres/dialect.sql.h"
#include "backends/postgres/finder.h"
#include "backends/postgres/link_store.h"
#include "backends/postgres/migrate.h"
#include "backends/postgres/tables.sql.h"
#include "backends/sql/review_store.h"
#include "backends/sql/stores.h"
#include "backends/sql/webhook_store.h"

namespace atajo::postgres {
namespace {

namespace schemas = embedded::tables_sql;

constexpr std::array link_steps{sql::Migration{.script = schemas::links_1}};
constexpr std::array account_steps{sql::Migration{.script = schemas::accounts_1},
                                   sql::Migration{.script = schemas::accounts_2},
                                   sql::Migration{.script = schemas::accounts_3}};
constexpr std::array catalogue_steps{sql::Migration{.script = schemas::catalogue_1},
                                     sql::Migration{.script = schemas::catalogue_2},
                                     sql::Migration{.script = schemas::catalogue_3}};
constexpr std::array review_steps{sql::Migration{.script = schemas::reviews_1}};

constexpr std::array link_schemas{sql::Schema{.name = "links", .migrations = link_steps}};
constexpr std::array account_schemas{sql::Schema{.name = "accounts", .migrations = account_steps},
                                     sql::Schema{.name = "catalogue", .migrations = catalogue_steps},
                                     sql::Schema{.name = "reviews", .migrations = review_steps}};

Result<Dialler::Dialled> dial_once(const Dialler& dialler, std::size_t hosts, Deadline deadline) {
  bool silent = false;
  return dialler.dial(0, hosts, {.deadline = deadline, .given_up = std::make_shared<std::atomic<bool>>()}, silent);
}

Result<SchemaVersion> examine_primary(const ServiceUrl& url, std::span<const sql::Schema> wanted, Deadline deadline) {
  // Making a pool checks the rest of the URL's options, and connects to nothing.
  Metrics unread;
  TRY(ConnectionPool::make(url, {}, unread));
  const Dialler dialler = TRY(Dialler::make(url, Role::primary));
  return examine(*TRY(dial_once(dialler, dialler.hosts(), deadline)).connection, dialler.schema(), wanted);
}

/// Fails only if waiting won't help. Returns whether the server answered.
Result<bool> start_anyway(ConnectionPool& pool) {
  const Result<void> connected = pool.connect();
  if (!connected && connected.error().kind != Error::Kind::unavailable) return Failure(connected.error());
  pool.start();
  return connected.has_value();
}

Result<std::vector<std::unique_ptr<ConnectionPool>>> open_replicas(const ServiceUrl& url, Metrics& metrics) {
  if (url.hosts.empty()) return invalid("invalid_setting", "The URL of store.link_replicas names no host.");
  std::vector<std::unique_ptr<ConnectionPool>> pools;
  for (const ServiceUrl::Host& host : url.hosts) {
    ServiceUrl alone = url;
    alone.hosts = {host};
    const std::string name = "replica " + host.with_port(5432);
    pools.push_back(TRY(ConnectionPool::make(alone, {.name = name, .store = "links", .role = Role::any}, metrics)));
    TRY(start_anyway(*pools.back()));
  }
  return pools;
}

Result<std::unique_ptr<ConnectionPool>> make_accounts_pool(const ServiceUrl& url, const std::string& name,
                                                           Metrics& metrics) {
  const ConnectionPool::Options options{
      .name = name, .store = "accounts", .schemas = {account_schemas.begin(), account_schemas.end()}};
  return ConnectionPool::make(url, options, metrics);
}

}  // namespace

Result<std::unique_ptr<LinkStore>> open_link_store(const ServiceUrl& url, const std::optional<ServiceUrl>& replicas,
                                                   Metrics& metrics) {
  const ConnectionPool::Options options{
      .name = "links", .store = "links", .schemas = {link_schemas.begin(), link_schemas.end()}};
  auto primary = TRY(ConnectionPool::make(url, options, metrics));
  TRY(primary->connect());
  primary->start();
  std::vector<std::unique_ptr<ConnectionPool>> readers;
  if (replicas) readers = TRY(open_replicas(*replicas, metrics));
  return make_link_store(std::move(primary), std::move(readers), metrics);
}

Result<AccountStores> open_account_stores(const ServiceUrl& url, Metrics& metrics, std::int64_t glance) {
  auto primary = TRY(make_accounts_pool(url, "accounts", metrics));
  const bool reached = TRY(start_anyway(*primary));
  std::unique_ptr<ConnectionPool> standby;
  if (url.hosts.size() > 1) {
    standby = TRY(
        ConnectionPool::make(url, {.name = "accounts standby", .store = "accounts", .role = Role::standby}, metrics));
    // The first request will need it. Its watch reports a failure.
    if (!reached) std::ignore = standby->connect();
    standby->start();
  }
  const std::shared_ptr<sql::Database> database = make_database(std::move(primary), std::move(standby));
  return AccountStores{.accounts = sql::make_account_store(database),
                       .ledger = sql::make_ledger_store(database),
                       .catalogue = sql::make_catalogue(database, make_finder(glance)),
                       .reviews = sql::make_review_store(database),
                       .webhooks = sql::make_webhook_store(database)};
}

Result<std::unique_ptr<backup::Store>> open_table_datasets(const ServiceUrl& url, sql::Tables which, Metrics& metrics) {
  namespace dialect = embedded::dialect_sql;
  auto pool = TRY(make_accounts_pool(url, which == sql::Tables::accounts ? "tables" : "catalogue tables", metrics));
  TRY(pool->connect());
  pool->start();
  std::vector<std::unique_ptr<sql::Database>> databases;
  databases.push_back(make_database(std::move(pool), nullptr));
  return sql::open_table_datasets(std::move(databases),
                                  {.columns = dialect::columns,
                                   .references = dialect::references,
                                   .hold = dialect::hold,
                                   .overriding = "OVERRIDING SYSTEM VALUE",
                                   .before_loading = dialect::before_loading,
                                   .after_loading = dialect::after_loading},
                                  which);
}

Result<SchemaVersion> examine_link_store(const ServiceUrl& url, Deadline deadline) {
  return examine_primary(url, link_schemas, deadline);
}

Result<SchemaVersion> examine_account_stores(const ServiceUrl& url, Deadline deadline) {
  return examine_primary(url, account_schemas, deadline);
}

Result<void> examine_replica(const ServiceUrl& url, Deadline deadline) {
  TRY(dial_once(TRY(Dialler::make(url, Role::any)), 1, deadline));
  return {};
}

}  // namespace atajo::postgres
