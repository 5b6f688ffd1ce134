#pragma once

#include "accounts/accounts.h"
#include "contracts/contract.h"

namespace atajo::testing {

class AccountStoreContract : public Contract<AccountStore> {
 protected:
  User user(std::string_view name, const UserChanges& changes = {}) {
    User made = must(accounts.make_user({.name = name, .changes = changes}, in_time()));
    made.password = "hash";
    return made;
  }

  User add(std::string_view name, const UserChanges& changes = {}) {
    return must(store->insert_user(user(name, changes), act, in_time()));
  }

  ApiKey add_key(const User& owner, const KeyDraft& draft = {.name = "program"}) {
    clock.advance(1s);
    return must(accounts.create_key(owner, draft, "test", in_time())).key;
  }

  bool add_session(const User& owner, const std::string& hash) {
    clock.advance(1s);
    const Session session{.hash = hash, .user_id = owner.id, .created_at = clock.now(), .expires_at = clock.now() + 1h};
    return must(store->insert_session(session, owner.password, in_time()));
  }

  Result<User> change(const User& whom, const UserChanges& changes) {
    return accounts.change_user(whom.id, changes, "test", in_time());
  }

  std::optional<Credential> credential(std::string_view hash) { return must(store->find_credential(hash, in_time())); }

  /// Runs `work` with each number below `count`, all at once, each on a store of its own.
  void at_once(std::size_t count, FunctionRef<void(AccountStore&, std::size_t)> work) {
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (std::size_t i = 0; i < count; ++i) threads.emplace_back([&, i] { work(*open(), i); });
  }

  ManualClock clock;
  Metrics metrics;
  Accounts accounts{*store, clock, metrics};
  const Act act{.actor = "test", .at = now};
};

TEST_P(AccountStoreContract, HasOneUserForANameHoweverManyAskAtOnce) {
  std::array<User, 6> users;
  at_once(users.size(), [&](AccountStore& own, std::size_t i) {
    users.at(i) = must(own.insert_user(user("Íñigo"), act, in_time()));
  });
  const User found = must(must(store->find_user("íñigo", in_time())));
  EXPECT_THAT(users, ::testing::Each(found));
  EXPECT_EQ(must(store->get_user(found.id, in_time())), found);
  EXPECT_NE(add("ana").workspace, found.workspace);
  EXPECT_EQ(must(store->owner_of(found.workspace, in_time())), found);
  EXPECT_FALSE(must(store->owner_of(WorkspaceId::none, in_time())));
  EXPECT_FALSE(must(store->find_user("nobody", in_time())));
}

TEST_P(AccountStoreContract, KeepsAllOfAChangeOrNone) {
  const User ana = add("ana");
  EXPECT_EQ(code_of(change(ana, {.admin = true, .plan = "none"})), "unknown_plan");
  EXPECT_EQ(must(store->get_user(ana.id, in_time())), ana);
  const User changed = must(change(ana, {.admin = true, .suspended = true, .trusted = false, .editable = true}));
  EXPECT_TRUE(changed.admin && changed.suspended && !changed.trusted && changed.editable);
  EXPECT_EQ(must(open()->get_user(ana.id, in_time())), changed);
  EXPECT_EQ(code_of(change({.id = "u_none"}, {})), "not_found");
}

TEST_P(AccountStoreContract, ListsUsersByNameAndTakesASearchAsPlainText) {
  const User bo = add("bo", {.admin = true});
  const User odd = add("a%_!", {.trusted = false});
  const User cy = add("cy", {.suspended = true});
  const auto list = [&](const UserFilter& filter, std::string_view after = "", std::size_t limit = 10) {
    return must(store->list_users(filter, after, limit, in_time()));
  };
  EXPECT_EQ(list({}, "", 2), (std::vector{odd, bo}));
  EXPECT_EQ(list({}, "bo"), std::vector{cy});
  for (const char* search : {"%", "_", "!", "A%"}) EXPECT_EQ(list({.search = search}), std::vector{odd}) << search;
  EXPECT_EQ(list({.search = bo.id}), std::vector{bo});
  EXPECT_EQ(list({.admin = true}), std::vector{bo});
  EXPECT_EQ(list({.suspended = false, .trusted = true}), std::vector{bo});
}

TEST_P(AccountStoreContract, KeepsOneAdminWhenAllLeaveAtOnce) {
  const std::array admins{add("a", {.admin = true}), add("b", {.admin = true}), add("c", {.admin = true})};
  std::array<std::string, 3> outcomes;
  at_once(admins.size(), [&](AccountStore& own, std::size_t i) {
    const auto leave = [i](User& admin) -> Result<void> {
      (i == 0 ? UserChanges{.suspended = true} : UserChanges{.admin = false}).apply(admin);
      return {};
    };
    outcomes.at(i) = code_of(own.update_user(admins.at(i).id, leave, "", act, in_time()));
  });
  EXPECT_THAT(outcomes, ::testing::UnorderedElementsAre("ok", "ok", "last_admin"));
  EXPECT_TRUE(must(store->has_admin(in_time())));
}

TEST_P(AccountStoreContract, SetsUpOneAdminHoweverManyHoldAToken) {
  for (const char* token : {"0", "1", "2"}) EXPECT_TRUE(must(store->insert_setup_token(token, now, in_time())));
  add("taken");
  EXPECT_EQ(code_of(store->set_up("3", user("ana"), in_time())), "invalid_setup_token");
  EXPECT_EQ(code_of(store->set_up("0", user("taken"), in_time())), "name_taken");
  EXPECT_FALSE(must(store->has_admin(in_time())));

  std::array<std::string, 3> outcomes;
  at_once(outcomes.size(), [&](AccountStore& own, std::size_t i) {
    outcomes.at(i) = code_of(own.set_up(std::to_string(i), user(std::to_string(i)), in_time()));
  });
  EXPECT_THAT(outcomes, ::testing::UnorderedElementsAre("ok", "already_set_up", "already_set_up"));
  EXPECT_FALSE(must(store->insert_setup_token("4", now, in_time())));
}

TEST_P(AccountStoreContract, GivesAKeyItsScopesAsFarAsTheRoleAllows) {
  add("other", {.admin = true});
  const User ana = add("ana", {.admin = true});
  const ApiKey plain = add_key(ana, {.name = "plain", .expires_at = now + 1h});
  const ApiKey clicks = add_key(ana, {.name = "clicks", .scopes = Scopes::of({Scope::clicks_write})});
  const ApiKey admin = add_key(ana, {.name = "admin", .scopes = Scopes::of({Scope::admin})});
  add_session(ana, "session");

  const Credential found = must(credential(plain.hash));
  EXPECT_EQ(found.key_id, plain.id);
  EXPECT_EQ(found.expires_at, now + 1h);
  EXPECT_EQ(found.account.user_id, ana.id);
  EXPECT_EQ(found.account.workspace, ana.workspace);
  EXPECT_EQ(found.account.scopes, Scopes::of_member());
  EXPECT_EQ(must(credential(clicks.hash)).account.scopes, clicks.scopes);
  EXPECT_TRUE(must(credential(admin.hash)).account.is_admin());
  EXPECT_TRUE(must(credential("session")).account.is_admin());

  must(change(ana, {.admin = false, .trusted = false}));
  EXPECT_EQ(must(credential(clicks.hash)).account.scopes, Scopes());
  EXPECT_EQ(must(credential(admin.hash)).account.scopes, Scopes::of_member());
  const Account member = must(credential("session")).account;
  EXPECT_EQ(member.scopes, Scopes::of({Scope::links_read, Scope::links_write, Scope::analytics_read, Scope::account}));
  EXPECT_EQ(member.workspace, ana.workspace);
  EXPECT_FALSE(member.trusted);
}

TEST_P(AccountStoreContract, ListsAUsersKeysNewestFirstWithTheirLatestUse) {
  const User ana = add("ana");
  const ApiKey older = add_key(ana);
  const ApiKey newer = add_key(ana);
  add_key(add("bo"));
  const std::vector<KeyUse> uses{{.id = older.id, .at = now + 2h}, {.id = older.id, .at = now + 1h}, {.id = "gone"}};
  must(store->record_uses(uses, in_time()));

  EXPECT_EQ(must(store->list_keys(ana.id, {}, 1, in_time())).at(0).id, newer.id);
  const auto rest = must(store->list_keys(ana.id, {.created_at = newer.created_at, .id = newer.id}, 10, in_time()));
  ASSERT_EQ(rest.size(), 1);
  EXPECT_EQ(rest[0].last_used_at, now + 2h);

  for (int times = 0; times < 2; ++times) must(store->delete_key(older, act, in_time()));
  EXPECT_FALSE(must(store->get_key(older.id, in_time())));
  EXPECT_FALSE(credential(older.hash));
}

TEST_P(AccountStoreContract, EndsSessionsWithANewPasswordOrASuspensionAndOpensNoneThatRacedEither) {
  const User ana = add("ana");
  add_session(ana, "kept");
  add_session(ana, "other");
  const auto renew = [](User& whom) -> Result<void> {
    whom.password = "new hash";
    return {};
  };
  const User renewed = must(store->update_user(ana.id, renew, "kept", act, in_time()));
  EXPECT_EQ(renewed.last_sign_in_at, clock.now());
  EXPECT_TRUE(credential("kept"));
  EXPECT_FALSE(credential("other"));
  EXPECT_FALSE(add_session(ana, "late"));
  must(change(ana, {.suspended = true}));
  EXPECT_FALSE(credential("kept"));
  EXPECT_FALSE(add_session(renewed, "late"));
}

TEST_P(AccountStoreContract, DropsTheOldestSessionPastTheLimitAndThoseThatHaveExpired) {
  const User ana = add("ana");
  for (int i = 0; i <= AccountStore::most_sessions; ++i) add_session(ana, std::to_string(i));
  EXPECT_FALSE(credential("0"));
  const Time expiry = must(must(credential("1")).expires_at);
  EXPECT_TRUE(must(store->expire_sessions(expiry, in_time())));
  EXPECT_FALSE(must(store->expire_sessions(expiry, in_time())));
  EXPECT_FALSE(credential("1"));
  EXPECT_TRUE(credential("2"));
}

TEST_P(AccountStoreContract, TellsAFollowerWhoseCredentialsChanged) {
  const std::array users{add("changed"), add("revoked"), add("signed out"), add("untouched")};
  const ApiKey key = add_key(users[1]);
  add_session(users[2], "session");
  const ChangedUsers start = must(store->changed_users(std::nullopt, in_time()));
  EXPECT_TRUE(start.everyone);

  must(change(users[0], {.editable = true}));
  must(store->delete_key(key, act, in_time()));
  must(store->delete_session("session", users[2].id, in_time()));
  const ChangedUsers changed = must(open()->changed_users(start.revision, in_time()));
  EXPECT_FALSE(changed.everyone);
  EXPECT_THAT(changed.ids, ::testing::UnorderedElementsAre(users[0].id, users[1].id, users[2].id));
  EXPECT_THAT(must(store->changed_users(changed.revision, in_time())).ids, ::testing::IsEmpty());
  EXPECT_TRUE(must(store->changed_users(changed.revision + 1, in_time())).everyone);
}

}  // namespace atajo::testing
