#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "accounts/account_store.h"

namespace atajo {

/// The rules for users and their API keys. Safe to call from any thread.
class Accounts {
 public:
  Accounts(AccountStore& store, const Clock& clock) : store_(store), clock_(clock) {}

  /// Names differ by more than case: "Ana" and "ana" are one user.
  Result<std::optional<User>> find_user(std::string_view name, Deadline deadline);

  /// The user of that name, who is created if there is none.
  Result<User> ensure_user(std::string_view name, Deadline deadline);

  /// The new key, which can't be read again.
  Result<std::string> create_key(const User& user, bool admin, Deadline deadline);

  Result<Account> authenticate(std::string_view key, Deadline deadline);

 private:
  AccountStore& store_;
  const Clock& clock_;
};

/// The refusal of any key that is not, or no longer, valid.
Failure invalid_key();

}  // namespace atajo
