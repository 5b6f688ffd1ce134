#pragma once

#include <limits>

#include "abuse/review_store.h"
#include "contracts/contract.h"

namespace atajo::testing {

class ReviewStoreContract : public Contract<ReviewStore> {
 protected:
  using Codes = std::vector<std::string>;
  static constexpr std::int64_t newest = std::numeric_limits<std::int64_t>::max();

  std::size_t note(const std::vector<ReviewNeed>& needs, std::size_t most = 100) {
    return must(store->note(needs, most, in_time()));
  }

  bool report(const std::string& code, const std::string& comment = "") {
    return must(store->add_report({.link = {.code = code}, .comment = comment, .at = now}, {.per_link = 2, .in_all = 3},
                                  in_time()));
  }

  Codes listed(ReviewFilter filter, std::int64_t before = newest) {
    Codes codes;
    for (const Review& review : must(store->list(filter, before, 10, in_time()))) codes.push_back(review.link.code);
    return codes;
  }

  Review find(const std::string& code) { return must(must(store->find({.code = code}, in_time()))); }
};

TEST_P(ReviewStoreContract, ListsAndCountsWhatWaitsNewestFirst) {
  note({{.link = {.code = "flagged"}, .flagged = true, .at = now},
        {.link = {.code = "held"}, .flagged = true, .held = true},
        {.link = {.code = "clean"}, .version = 2}});
  report("reported");
  store = open();
  EXPECT_EQ(listed(ReviewFilter::open), (Codes{"reported", "held", "flagged"}));
  EXPECT_EQ(listed(ReviewFilter::open, find("held").id), Codes{"flagged"});
  EXPECT_EQ(listed(ReviewFilter::held), Codes{"held"});
  EXPECT_EQ(listed(ReviewFilter::flagged), Codes{"flagged"});
  EXPECT_EQ(listed(ReviewFilter::reported), Codes{"reported"});
  EXPECT_EQ(must(store->counts(in_time())), (ReviewCounts{.open = 3, .held = 1, .flagged = 1, .reported = 1}));
  EXPECT_EQ(find("flagged").opened_at, now);
  EXPECT_FALSE(must(store->find({.code = "clean"}, in_time())));
  EXPECT_FALSE(must(store->find({.domain = "other.example", .code = "held"}, in_time())));
}

TEST_P(ReviewStoreContract, GoesByTheLatestVersionOfALink) {
  const LinkKey link{.code = "a"};
  note({{.link = link, .flagged = true}, {.link = link, .version = 3}, {.link = link, .version = 2, .held = true}});
  EXPECT_FALSE(find("a").open());

  note({{.link = link, .version = 5, .flagged = true}});
  must(store->decide(link, 4, Decision{.at = now}, in_time()));
  EXPECT_TRUE(find("a").open()) << "a decision on an older version leaves it open";
}

TEST_P(ReviewStoreContract, KeepsADecisionThroughLateNewsAndNewReports) {
  const LinkKey link{.code = "a"};
  const Decision decision{.blocked = true, .destination = "https://example.com/", .actor = "u_1", .at = now};
  report("a");
  must(store->decide(link, 2, decision, in_time()));
  must(store->decide({.code = "b"}, 1, Decision{.at = now}, in_time()));
  note({{.link = link, .flagged = true, .held = true}});
  EXPECT_EQ(listed(ReviewFilter::open), Codes());
  EXPECT_EQ(listed(ReviewFilter::blocked), Codes{"a"});
  EXPECT_EQ(listed(ReviewFilter::approved), Codes{"b"});

  report("a");
  EXPECT_EQ(find("a").reports, 1);
  EXPECT_EQ(find("a").decision, decision);
  must(store->decide(link, 3, std::nullopt, in_time()));
  EXPECT_EQ(listed(ReviewFilter::decided), Codes{"b"});
  EXPECT_TRUE(find("a").open());
}

TEST_P(ReviewStoreContract, LeavesOutFlaggedLinksWhenFullButNeverHeldOnes) {
  EXPECT_EQ(note({{.link = {.code = "a"}, .flagged = true},
                  {.link = {.code = "b"}, .flagged = true},
                  {.link = {.code = "c"}, .flagged = true, .held = true}},
                 1),
            1);
  EXPECT_EQ(listed(ReviewFilter::open), (Codes{"c", "a"}));
}

TEST_P(ReviewStoreContract, CountsEveryReportAndKeepsABoundedNumber) {
  const auto comments = [&](const std::optional<LinkKey>& link) {
    Codes found;
    for (const AbuseReport& each : must(store->reports(link, newest, 10, in_time()))) found.push_back(each.comment);
    return found;
  };
  EXPECT_TRUE(report("a", "1") && report("a", "'ñ\n2"));
  EXPECT_FALSE(report("a", "3"));
  EXPECT_TRUE(report("b", "4") && report("c", "5"));
  EXPECT_EQ(find("a").reports, 3);
  EXPECT_EQ(comments({}), (Codes{"5", "4", "'ñ\n2"}));
  EXPECT_EQ(comments(LinkKey{.code = "b"}), Codes{"4"});
}

TEST_P(ReviewStoreContract, KeepsRechecksUntilTheyAreFinished) {
  const std::vector<LinkKey> links{{.code = "a"}, {.code = "b"}, {.code = "c"}};
  EXPECT_EQ(must(store->queue_rechecks(links, now, 2, in_time())), 1);
  EXPECT_EQ(must(store->queue_rechecks(std::span(links).first(1), now + 1s, 2, in_time())), 0);
  store = open();
  EXPECT_EQ(must(store->due_rechecks(now, 10, in_time())), std::vector{links[1]});
  EXPECT_EQ(must(store->due_rechecks(now + 1s, 10, in_time())), (std::vector{links[1], links[0]}));
  must(store->finish_rechecks(links, now, in_time()));
  EXPECT_EQ(must(store->due_rechecks(now + 1s, 10, in_time())), std::vector{links[0]});
  EXPECT_EQ(must(store->counts(in_time())).rechecks, 1);
}

TEST_P(ReviewStoreContract, KeepsEachBookmarkAsBytes) {
  const std::string place("\0\xff", 2);
  must(store->set_bookmark(ReviewFeed::changes, "1", in_time()));
  must(store->set_bookmark(ReviewFeed::changes, place, in_time()));
  EXPECT_EQ(must(open()->bookmark(ReviewFeed::changes, in_time())), place);
  EXPECT_EQ(must(store->bookmark(ReviewFeed::lists_sweep, in_time())), "");
}

}  // namespace atajo::testing
