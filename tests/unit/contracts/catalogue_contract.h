#pragma once

#include <vector>

#include "contracts/contract.h"
#include "links/catalogue.h"

namespace atajo::testing {

class CatalogueContract : public Contract<Catalogue> {
 protected:
  using Codes = std::vector<std::string>;
  static constexpr auto ours = static_cast<WorkspaceId>(7);

  /// Each link is newer than the one before.
  Link put(const std::string& code, Link link = {}) {
    link.key.code = code;
    link.created_at = now + Duration(++made_);
    if (link.workspace == WorkspaceId::none) link.workspace = ours;
    update(link);
    return link;
  }

  void update(const Link& link) { must(store->put({&link, 1}, in_time())); }

  /// Reads two to a page, so that every test pages too.
  Codes list(LinkFilter filter = {}) {
    filter.workspace = ours;
    filter.now = now;
    Codes codes;
    for (std::optional<std::string> cursor = ""; cursor;) {
      const KeyPage page = must(store->list(filter, *cursor, 2, in_time()));
      EXPECT_TRUE(cursor->empty() || !page.keys.empty());
      for (const LinkKey& key : page.keys) codes.push_back(key.code);
      cursor = page.next;
    }
    return codes;
  }

 private:
  int made_ = 0;
};

TEST_P(CatalogueContract, ListsOneWorkspaceNewestFirst) {
  put("a");
  put("theirs", {.workspace = static_cast<WorkspaceId>(8)});
  for (const char* code : {"d", "b", "c"}) put(code);
  EXPECT_EQ(list(), (Codes{"c", "b", "d", "a"}));
}

TEST_P(CatalogueContract, PagesThroughLinksMadeAtOneInstant) {
  for (const char* code : {"a", "b", "c", "d", "e"})
    update({.key = {.code = code}, .workspace = ours, .created_at = now});
  EXPECT_THAT(list(), ::testing::UnorderedElementsAre("a", "b", "c", "d", "e"));
}

TEST_P(CatalogueContract, RefusesACursorThatItNeverGave) {
  EXPECT_EQ(code_of(store->list({.workspace = ours}, "nonsense!", 2, in_time())), "invalid_parameter");
}

TEST_P(CatalogueContract, SearchesEveryFieldInAnyCaseAndTakesWildcardsAsText) {
  put("Promo", {.destination = "https://xn--bcher-kva.example/stra%C3%9Fe"});
  put("b", {.title = "AÑO nuevo 100%", .tags = {"Spring sale"}});
  put("c", {.title = "a_b \\ it's"});
  EXPECT_EQ(list({.search = "promo"}), Codes{"Promo"});
  EXPECT_EQ(list({.search = "Bücher Straße"}), Codes{"Promo"});
  EXPECT_EQ(list({.search = " sale  año "}), Codes{"b"});
  EXPECT_EQ(list({.search = "sale promo"}), Codes{});
  EXPECT_EQ(list({.search = "0%"}), Codes{"b"});
  for (const char* text : {"_", "\\", "'"}) EXPECT_EQ(list({.search = text}), Codes{"c"}) << text;
}

TEST_P(CatalogueContract, MatchesWholeTagsOfTheLatestVersion) {
  const Link first = put("a", {.tags = {"x", "a,b"}});
  put("b", {.tags = {"x", "X y"}});
  EXPECT_EQ(list({.tags = {"x"}}), (Codes{"b", "a"}));
  EXPECT_EQ(list({.tags = {"x", "a,b"}}), Codes{"a"});
  EXPECT_EQ(list({.tags = {"X"}}), Codes{});

  Link second = first;
  second.version = 2;
  second.tags = {"y"};
  update(second);
  update(first);
  EXPECT_EQ(list({.tags = {"x"}}), Codes{"b"});
  EXPECT_EQ(list({.tags = {"y"}}), Codes{"a"});
}

TEST_P(CatalogueContract, KnowsALinkHasExpiredBeforeThatIsRecorded) {
  put("live", {.expires_at = now + 1s});
  put("due", {.expires_at = now});
  put("marked", {.status = Status::expired, .expires_at = now - 1s});
  put("deleted", {.status = Status::deleted, .expires_at = now - 1s});
  put("for ever");
  EXPECT_EQ(list(), (Codes{"for ever", "marked", "due", "live"}));
  EXPECT_EQ(list({.status = Status::active}), (Codes{"for ever", "live"}));
  EXPECT_EQ(list({.status = Status::expired}), (Codes{"marked", "due"}));
  EXPECT_EQ(list({.status = Status::deleted}), Codes{"deleted"});
  EXPECT_EQ(must(store->due(now, 10, in_time())), std::vector<LinkKey>{{.code = "due"}});
}

TEST_P(CatalogueContract, KeepsItsCursorUntilItIsCleared) {
  EXPECT_EQ(must(store->cursor(Feed::changes, in_time())), "");
  put("a", {.tags = {"x"}});
  must(store->set_cursor(Feed::changes, "42", in_time()));
  EXPECT_EQ(must(open()->cursor(Feed::changes, in_time())), "42");
  EXPECT_EQ(must(store->cursor(Feed::totals, in_time())), "");
  must(store->clear(in_time()));
  EXPECT_EQ(must(store->cursor(Feed::changes, in_time())), "");
  EXPECT_EQ(list(), Codes{});
}

TEST_P(CatalogueContract, SortsByTotalsWhichAnEditLeavesAlone) {
  Link edited = put("many");
  for (const char* code : {"never", "humans", "lately", "nor this"}) put(code);
  const std::vector<std::pair<LinkKey, LinkTotals>> totals{
      {{.code = "many"}, {.clicks = 9, .human_clicks = 1, .last_clicked_at = now - 2s}},
      {{.code = "humans"}, {.clicks = 5, .human_clicks = 5, .last_clicked_at = now - 1s}},
      {{.code = "lately"}, {.clicks = 2, .human_clicks = 2, .last_clicked_at = now}}};
  must(store->put_totals(totals, in_time()));
  ++edited.version;
  update(edited);
  EXPECT_EQ(list({.order = LinkOrder::clicks}), (Codes{"many", "humans", "lately", "nor this", "never"}));
  EXPECT_EQ(list({.order = LinkOrder::human_clicks}), (Codes{"humans", "lately", "many", "nor this", "never"}));
  EXPECT_EQ(list({.order = LinkOrder::last_clicked_at}), (Codes{"lately", "humans", "many", "nor this", "never"}));
  EXPECT_EQ(list({.order = LinkOrder::clicks, .ascending = true}),
            (Codes{"never", "nor this", "lately", "humans", "many"}));
}

}  // namespace atajo::testing
