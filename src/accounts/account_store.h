#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "accounts/account.h"
#include "base/result.h"
#include "base/time.h"

namespace atajo {

/// An API key as it is stored: never the key itself.
struct StoredKey {
  std::string hash;
  Account account;
  Time created_at;
};

/// The durable home of users and keys. Safe to call from any thread; every call may block until `deadline`.
class AccountStore {
 public:
  virtual ~AccountStore() = default;

  /// Adds the user and their workspace, unless one of that name exists. Returns whichever has the name afterwards.
  [[nodiscard]] virtual Result<User> insert_user(const User& user, Deadline deadline) = 0;

  [[nodiscard]] virtual Result<std::optional<User>> find_user(std::string_view name, Deadline deadline) = 0;

  /// An admin's key also makes its user an admin.
  [[nodiscard]] virtual Result<void> insert_key(const StoredKey& key, Deadline deadline) = 0;

  [[nodiscard]] virtual Result<std::optional<Account>> find_key(std::string_view hash, Deadline deadline) = 0;
};

}  // namespace atajo
