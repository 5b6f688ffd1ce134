#include <utility>

#include "backends/sql/accounts.sql.h"
#include "backends/sql/stores.h"

namespace atajo::sql {
namespace {

namespace statements = embedded::accounts_sql;

Result<std::optional<User>> user_named(Transaction& transaction, std::string_view name) {
  std::optional<User> user;
  TRY(transaction.query(statements::find_user, {name}, [&](const Row& row) {
    user = {.id = row.string(0),
            .name = std::string(name),
            .workspace = static_cast<WorkspaceId>(row.integer(1)),
            .created_at = from_micros(row.integer(2))};
  }));
  return user;
}

class SqlAccountStore final : public AccountStore {
 public:
  explicit SqlAccountStore(std::shared_ptr<Database> database) : database_(std::move(database)) {}

  Result<User> insert_user(const User& user, Deadline deadline) override {
    return writing(*database_, deadline, [&](Transaction& transaction) -> Result<User> {
      if (std::optional<User> existing = TRY(user_named(transaction, user.name))) return std::move(*existing);
      const std::int64_t workspace = std::to_underlying(user.workspace);
      TRY(transaction.execute(statements::insert_workspace, {workspace, to_micros(user.created_at)}));
      TRY(transaction.execute(statements::insert_user, {user.id, user.name, workspace, to_micros(user.created_at)}));
      return user;
    });
  }

  Result<std::optional<User>> find_user(std::string_view name, Deadline deadline) override {
    return reading(*database_, deadline, [&](Transaction& transaction) { return user_named(transaction, name); });
  }

  Result<void> insert_key(const StoredKey& key, Deadline deadline) override {
    const Account& account = key.account;
    return database_->write(deadline, [&](Transaction& transaction) -> Result<void> {
      if (account.is_admin()) TRY(transaction.execute(statements::make_admin, {account.user_id}));
      TRY(transaction.execute(statements::insert_key,
                              {Blob{key.hash}, account.user_id, std::to_underlying(account.workspace),
                               account.is_admin() ? 1 : 0, to_micros(key.created_at)}));
      return {};
    });
  }

  Result<std::optional<Account>> find_key(std::string_view hash, Deadline deadline) override {
    std::optional<Account> account;
    TRY(query(*database_, deadline, statements::find_key, {Blob{hash}}, [&](const Row& row) {
      account = {.user_id = row.string(0),
                 .workspace = static_cast<WorkspaceId>(row.integer(1)),
                 .scopes = row.integer(2) != 0 ? Scopes::of({Scope::admin}) : Scopes::of_member()};
    }));
    return account;
  }

 private:
  std::shared_ptr<Database> database_;
};

}  // namespace

std::unique_ptr<AccountStore> make_account_store(std::shared_ptr<Database> database) {
  return std::make_unique<SqlAccountStore>(std::move(database));
}

}  // namespace atajo::sql
