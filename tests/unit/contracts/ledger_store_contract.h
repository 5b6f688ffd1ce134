#pragma once

#include "accounts/ledger_store.h"
#include "contracts/contract.h"

namespace atajo::testing {

/// The two stores that share a database.
struct AccountsAndLedger {
  std::unique_ptr<AccountStore> accounts;
  std::unique_ptr<LedgerStore> ledger;
};

class LedgerStoreContract : public Contract<AccountsAndLedger> {
 protected:
  void SetUp() override { ASSERT_TRUE(must(ledger.copy({}, {}, "0", now, in_time()))); }

  User add_user(const std::string& name, bool admin = false, const std::string& plan = "default") {
    const User user{.id = "u_" + std::to_string(++users),
                    .name = name,
                    .workspace = static_cast<WorkspaceId>(users),
                    .admin = admin,
                    .plan = plan,
                    .created_at = now};
    return must(accounts.insert_user(user, act, in_time()));
  }

  static CopiedChange creation(std::int64_t id, Time time, WorkspaceId workspace = WorkspaceId::none) {
    return {.entry = {.at = time, .actor = "u_1", .action = "link.create", .subject = std::to_string(id)},
            .id = id,
            .made_in = workspace};
  }

  void copy(const std::vector<CopiedChange>& changes) {
    const Bookmark from = must(ledger.bookmark(in_time()));
    ASSERT_TRUE(must(ledger.copy(changes, from, from.cursor + "0", now, in_time())));
  }

  LinkUsage usage_of(const User& user, Month in) { return must(ledger.usage(in, user.id, 1, in_time())).at(0); }

  /// Through pages of two, each of which reads three entries at most.
  std::vector<AuditPage::Found> search(const AuditFilter& filter) {
    std::vector<AuditPage::Found> found;
    for (std::optional place = AuditPlace(); place;) {
      const AuditPage page = must(ledger.search(filter, *place, 2, 3, in_time()));
      EXPECT_LE(page.entries.size(), 2);
      found.insert(found.end(), page.entries.begin(), page.entries.end());
      place = page.next;
    }
    return found;
  }

  std::string subjects(const AuditFilter& filter) {
    std::string all;
    for (const AuditPage::Found& found : search(filter)) all += found.entry.subject;
    return all;
  }

  AccountStore& accounts = *store->accounts;
  LedgerStore& ledger = *store->ledger;
  const Act act{.actor = "command", .at = now};
  const Month month = Month::of(now);
  int users = 0;
};

TEST_P(LedgerStoreContract, KeepsPlansAndRefusesToDeleteOneThatIsInUse) {
  Plan pro{.id = "pro", .monthly_links = 0, .rate = Rate{.count = 5, .window = 1min}};
  must(ledger.insert_plan(pro, act, in_time()));
  must(ledger.insert_plan({.id = "free"}, act, in_time()));
  EXPECT_EQ(code_of(ledger.insert_plan({.id = "pro"}, act, in_time())), "plan_exists");
  add_user("ana", false, "pro");
  pro.users = 1;
  EXPECT_THAT(must(open()->ledger->list_plans("default", 9, in_time())),
              ::testing::ElementsAre(Plan{.id = "free"}, pro));
  EXPECT_EQ(code_of(ledger.delete_plan("pro", act, in_time())), "plan_in_use");
  EXPECT_EQ(code_of(ledger.delete_plan("default", act, in_time())), "plan_in_use");
  must(ledger.delete_plan("free", act, in_time()));
  EXPECT_EQ(code_of(ledger.get_plan("free", in_time())), "not_found");
}

TEST_P(LedgerStoreContract, AuditsWhatChangedInAPlanAndTellsTheCachesOfCredentials) {
  add_user("ana");
  const std::int64_t revision = must(accounts.changed_users({}, in_time())).revision;
  const auto limit = [](Plan& plan) -> Result<void> {
    plan.monthly_links = 7;
    return {};
  };
  for (int i = 0; i < 2; ++i) must(ledger.update_plan("default", limit, act, in_time()));
  const auto found = search({.action = "plan"});
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].entry.before, R"({"monthly_links":null})");
  EXPECT_EQ(found[0].entry.after, R"({"monthly_links":7})");
  const ChangedUsers changed = must(accounts.changed_users(revision, in_time()));
  EXPECT_TRUE(changed.everyone || !changed.ids.empty());
}

TEST_P(LedgerStoreContract, CountsALinkOnceInItsOwnMonthHoweverOftenItIsDelivered) {
  const User ana = add_user("ana");
  CopiedChange imported = creation(3, now, ana.workspace);
  imported.entry.action = "link.import";
  const Bookmark stale = must(ledger.bookmark(in_time()));
  copy({creation(1, now, ana.workspace), creation(2, month.end(), ana.workspace), creation(1, now, ana.workspace)});
  copy({imported, creation(1, now, ana.workspace), creation(4, now)});
  EXPECT_FALSE(must(open()->ledger->copy({{creation(5, now, ana.workspace)}}, stale, "9", now, in_time())));
  EXPECT_EQ(must(ledger.bookmark(in_time())).cursor, "000");
  EXPECT_EQ(usage_of(ana, month).created, 1);
  EXPECT_EQ(usage_of(ana, month).imported, 1);
  EXPECT_EQ(usage_of(ana, Month::of(month.end())).created, 1);
  EXPECT_EQ(subjects({.action = "link"}), "2431");
}

TEST_P(LedgerStoreContract, AClosedMonthKeepsThePlanThatEachUserHad) {
  const User ana = add_user("ana");
  must(ledger.close_month(month, in_time()));
  const auto limit = [](Plan& plan) -> Result<void> {
    plan.monthly_links = 7;
    return {};
  };
  must(ledger.update_plan("default", limit, act, in_time()));
  must(ledger.close_month(month, in_time()));
  const Month next = must(ledger.bookmark(in_time())).open_month;
  EXPECT_EQ(next.start, at("2027-02-01"));
  EXPECT_FALSE(usage_of(ana, month).monthly_links);
  EXPECT_EQ(usage_of(ana, next).monthly_links, 7);
}

TEST_P(LedgerStoreContract, SearchesByEachFieldNewestFirstAndForgetsWhatIsOld) {
  std::vector<CopiedChange> changes;
  for (int i = 1; i <= 9; ++i) changes.push_back(creation(i, now + (i / 2 * 1s)));
  changes[1].entry.actor = "worker";
  changes[2].entry.action = changes[7].entry.action = "link.update";
  changes[2].entry.before = R"({"title":"ÁRBOL 100%"})";
  changes[2].entry.after = R"({"title":"Tree"})";
  changes[4].entry.action = "linked.up";
  changes[5].entry.user_id = "u_9";
  copy(changes);
  EXPECT_EQ(subjects({}), "987654321");
  EXPECT_EQ(subjects({.actor = "worker"}), "2");
  EXPECT_EQ(subjects({.subject = "7", .subject_user = "u_9"}), "76");
  EXPECT_EQ(subjects({.action = "link.update"}), "83");
  EXPECT_EQ(subjects({.action = "link"}), "98764321");
  EXPECT_EQ(subjects({.words = {"árbol", "tree", "%"}}), "3");
  EXPECT_EQ(subjects({.start = now + 3s}), "9876");
  EXPECT_EQ(must(ledger.expire_audit(now + 2s, in_time())), 3);
  EXPECT_EQ(subjects({}), "987654");
}

TEST_P(LedgerStoreContract, DeletingAUserErasesTheirNamesAndKeysAndKeepsTheirUsage) {
  const User boss = add_user("boss", true);
  const User ana = add_user("ana-secret");
  const ApiKey key{.id = "k_1",
                   .hash = "h",
                   .user_id = ana.id,
                   .workspace = ana.workspace,
                   .name = "laptop-secret",
                   .scopes = Scopes::of_member(),
                   .created_at = now};
  must(accounts.insert_key(key, {.actor = ana.id, .at = now}, in_time()));
  must(accounts.insert_session({.hash = "s", .user_id = ana.id, .expires_at = now + 1h}, "", in_time()));
  copy({creation(1, now, ana.workspace)});
  ASSERT_EQ(search({.words = {"secret"}}).size(), 2);
  ASSERT_EQ(search({.action = "key"}).at(0).actor_name, ana.name);
  const std::int64_t revision = must(accounts.changed_users({}, in_time())).revision;

  EXPECT_EQ(must(ledger.delete_user(ana.id, boss.id, act, in_time())).heir_workspace, boss.workspace);
  EXPECT_FALSE(must(accounts.find_user(ana.name, in_time())));
  for (const char* hash : {"h", "s"}) EXPECT_FALSE(must(accounts.find_credential(hash, in_time())));
  const ChangedUsers changed = must(accounts.changed_users(revision, in_time()));
  EXPECT_TRUE(changed.everyone || changed.ids == std::vector{ana.id});
  EXPECT_TRUE(search({.words = {"secret"}}).empty());
  EXPECT_EQ(search({.action = "key"}).at(0).actor_name, "");
  EXPECT_EQ(subjects({.action = "user.delete"}), ana.id);
  const auto everyone = must(ledger.usage(month, "", 9, in_time()));
  ASSERT_EQ(everyone.size(), 2);
  EXPECT_EQ(everyone[1].user_name, "");
  EXPECT_EQ(everyone[1].deleted_at, now);
  EXPECT_EQ(everyone[1].created, 1);
}

TEST_P(LedgerStoreContract, RefusesToDeleteTheLastAdminOrToLeaveLinksToNobody) {
  const User boss = add_user("boss", true);
  const User other = add_user("other", true);
  EXPECT_EQ(code_of(ledger.delete_user(boss.id, boss.id, act, in_time())), "invalid_parameter");
  must(ledger.delete_user(other.id, "", act, in_time()));
  EXPECT_EQ(code_of(ledger.delete_user(other.id, "", act, in_time())), "not_found");
  EXPECT_EQ(code_of(ledger.delete_user(add_user("ana").id, other.id, act, in_time())), "invalid_parameter");
  EXPECT_EQ(code_of(ledger.delete_user(boss.id, "", act, in_time())), "last_admin");
}

TEST_P(LedgerStoreContract, ADeletionMovesOnlyFromWhereItStandsAndStartsAgainAfterAGap) {
  const User ana = add_user("ana");
  const Deletion begun = must(ledger.delete_user(ana.id, "", act, in_time()));
  must(ledger.advance_deletion(begun, 5, "b", in_time()));
  must(ledger.advance_deletion(begun, 2, "a", in_time()));
  must(ledger.finish_deletion(begun, now, in_time()));
  const Deletion later = must(must(open()->ledger->unfinished_deletion(in_time())));
  EXPECT_EQ(later.cursor, "b");
  EXPECT_EQ(later.links_done, 7);
  must(ledger.finish_deletion(later, now, in_time()));
  EXPECT_FALSE(must(ledger.unfinished_deletion(in_time())));
  EXPECT_EQ(must(ledger.deletions_of({{WorkspaceId::none, ana.workspace}}, in_time())).size(), 1);

  EXPECT_FALSE(must(ledger.has_gap(month, in_time())));
  EXPECT_TRUE(must(ledger.skip(must(ledger.bookmark(in_time())), "9", now + 1h, in_time())));
  EXPECT_TRUE(must(ledger.has_gap(month, in_time())));
  EXPECT_FALSE(must(ledger.has_gap(Month::of(month.end()), in_time())));
  EXPECT_EQ(search({.action = "log.gap"}).size(), 1);
  EXPECT_EQ(must(must(ledger.unfinished_deletion(in_time()))).cursor, "");
}

}  // namespace atajo::testing
