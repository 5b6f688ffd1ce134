#pragma once

#include "accounts/accounts.h"
#include "contracts/contract.h"

namespace atajo::testing {

class AccountStoreContract : public Contract<AccountStore> {
 protected:
  ManualClock clock;
  Accounts accounts{*store, clock};
};

TEST_P(AccountStoreContract, HasOneUserForANameHoweverManyAskAtOnce) {
  std::array<User, 6> users;
  {
    std::vector<std::jthread> threads;
    threads.reserve(users.size());
    for (User& user : users)
      threads.emplace_back([&] { user = must(Accounts(*open(), clock).ensure_user("Íñigo", in_time())); });
  }
  const User found = must(must(accounts.find_user("íñigo", in_time())));
  for (const User& user : users) {
    EXPECT_EQ(user.id, found.id);
    EXPECT_EQ(user.workspace, found.workspace);
  }
  EXPECT_NE(must(accounts.ensure_user("ana", in_time())).workspace, found.workspace);
  EXPECT_FALSE(must(accounts.find_user("nobody", in_time())));
}

TEST_P(AccountStoreContract, GivesAnAdminsPowersOnlyToTheKeyMadeWithThem) {
  const User user = must(accounts.ensure_user("ana", in_time()));
  const std::string plain = must(accounts.create_key(user, false, in_time()));
  const std::string admin = must(accounts.create_key(user, true, in_time()));
  const Account account = must(accounts.authenticate(plain, in_time()));
  EXPECT_EQ(account.user_id, user.id);
  EXPECT_EQ(account.workspace, user.workspace);
  EXPECT_FALSE(account.is_admin());
  EXPECT_TRUE(must(accounts.authenticate(admin, in_time())).is_admin());
  EXPECT_EQ(code_of(accounts.authenticate(plain + "x", in_time())), "invalid_key");
}

}  // namespace atajo::testing
