#pragma once

#include <algorithm>
#include <random>
#include <tuple>
#include <vector>

#include "base/text.h"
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

  void index_fully() {
    while (must(store->index(in_time()))) {
    }
  }

  std::vector<TagCount> tags(std::string_view prefix = "", WorkspaceId workspace = ours) {
    std::vector<TagCount> found;
    for (std::optional<std::string> cursor = ""; cursor;) {
      const TagPage page = must(store->tags(workspace, prefix, *cursor, 2, in_time()));
      found.insert(found.end(), page.tags.begin(), page.tags.end());
      cursor = page.next;
    }
    return found;
  }

  Codes surveyed(Survey survey) {
    if (survey.limit == 0) survey.limit = 100;
    Codes codes;
    for (const LinkKey& key : must(store->survey(ours, survey, in_time())).keys) codes.push_back(key.code);
    return codes;
  }

  /// Reads two to a page, so that every test pages too.
  Codes list(LinkFilter filter = {}) {
    filter.workspace = ours;
    return list_any(filter);
  }

  Codes list_any(LinkFilter filter, std::size_t page_size = 2) {
    filter.now = now;
    Codes codes;
    for (std::optional<std::string> cursor = ""; cursor;) {
      const KeyPage page = must(store->list(filter, *cursor, page_size, in_time()));
      EXPECT_TRUE(cursor->empty() || !page.keys.empty());
      for (const LinkKey& key : page.keys) codes.push_back(key.code);
      cursor = page.next;
    }
    return codes;
  }

 private:
  int made_ = 0;
};

TEST_P(CatalogueContract, FindsLinksByDomainAndByExternalIdThroughEdits) {
  const auto named = [&](const std::vector<std::string>& ids) { return must(store->named(ours, ids, in_time())); };
  Link first = put("a", {.destination = "https://example.com/", .external_id = "Order 1%"});
  const Link second = put("b", {.key = {.domain = "go.example"}, .external_id = "ñ"});
  put("theirs", {.workspace = static_cast<WorkspaceId>(8), .external_id = "Order 1%"});
  put("gone", {.status = Status::deleted, .external_id = "ñ"});
  put("c", {.behaviour = {.fallback = Outlet{.url = "https://example.com/"}}});
  for (int i = 0; i < 40; ++i) put("plain" + std::to_string(i));

  EXPECT_EQ(named({"Order 1%", "order 1%", "ñ"}), (std::vector{first.key, second.key}));
  EXPECT_EQ(list({.external_id = "Order 1%"}), Codes{"a"});
  EXPECT_EQ(list_any({.workspace = std::nullopt, .external_id = "Order 1%"}), (Codes{"theirs", "a"}));
  EXPECT_EQ(list({.domain = "go.example"}), Codes{"b"});
  EXPECT_EQ(list({.domain = "", .external_id = "ñ"}), Codes{});
  EXPECT_EQ(surveyed({.domain = "go.example"}), Codes{"b"});
  EXPECT_EQ(list({.search = "example.com"}), (Codes{"c", "a"}));
  EXPECT_EQ(list({.destination = "https://example.com/"}), Codes{"a"});

  first.external_id = "";
  ++first.version;
  update(first);
  EXPECT_TRUE(named({"Order 1%", ""}).empty());
}

TEST_P(CatalogueContract, FindsADestinationAmongLongerOnes) {
  put("a", {.destination = "https://example.com/a_b"});
  put("b", {.destination = "https://example.com/a_b/c"});
  put("c", {.destination = "https://example.com/axb"});
  put("d", {.destination = "https://other.example/?to=https://example.com/a_b"});
  EXPECT_EQ(list({.destination = "https://example.com/a_b"}), Codes{"a"});
  index_fully();
  EXPECT_EQ(list({.destination = "https://example.com/a_b"}), Codes{"a"});
}

TEST_P(CatalogueContract, SurveysOnlyTheWorkspacesUndeletedLinksThatPass) {
  put("a", {.tags = {"x"}});
  const Link second = put("b", {.expires_at = now, .title = "Word", .tags = {"x", "y"}});
  put("c", {.tags = {"y"}});
  put("gone", {.status = Status::deleted, .tags = {"x"}});
  put("theirs", {.workspace = static_cast<WorkspaceId>(8), .tags = {"x"}});
  EXPECT_EQ(surveyed({}), (Codes{"c", "b", "a"}));
  EXPECT_EQ(surveyed({.search = "word"}), Codes{"b"});
  EXPECT_EQ(surveyed({.with = {.names = {"x", "z"}}}), (Codes{"b", "a"}));
  EXPECT_EQ(surveyed({.with = {.names = {"x", "y"}, .all = true}}), Codes{"b"});
  EXPECT_EQ(surveyed({.without = {.names = {"x", "z"}}}), Codes{"c"});
  EXPECT_EQ(surveyed({.without = {.names = {"x", "y"}, .all = true}}), (Codes{"c", "a"}));
  EXPECT_EQ(surveyed({.created_from = second.created_at}), (Codes{"c", "b"}));
  EXPECT_EQ(surveyed({.created_before = second.created_at}), Codes{"a"});
  EXPECT_EQ(surveyed({.unexpired_at = now}), (Codes{"c", "a"}));
  EXPECT_EQ(surveyed({.offset = 1, .limit = 1}), Codes{"b"});
  EXPECT_EQ(must(store->survey(ours, {.offset = 5, .limit = 1}, in_time())).links, 3U);
}

TEST_P(CatalogueContract, CountsImportedClicksInSurveysAndTagsTotals) {
  const Link clicked = put("b", {.tags = {"x", "y"}});
  put("a", {.tags = {"x"}, .imported_clicks = 5});
  put("c");
  put("gone", {.status = Status::deleted, .tags = {"x", "z"}, .imported_clicks = 100});
  must(store->put_totals({{std::pair(clicked.key, LinkTotals{.clicks = 7, .human_clicks = 2})}}, in_time()));
  EXPECT_EQ(surveyed({.order = Survey::Order::clicks}), (Codes{"b", "a", "c"}));
  EXPECT_EQ(surveyed({.order = Survey::Order::human_clicks}), (Codes{"a", "b", "c"}));
  EXPECT_EQ(surveyed({.order = Survey::Order::code, .ascending = true}), (Codes{"a", "b", "c"}));
  EXPECT_EQ(surveyed({.order = Survey::Order::random}).size(), 3U);
  EXPECT_EQ(must(store->survey(ours, {}, in_time())).imported_clicks, 5U);
  EXPECT_EQ(must(store->tag_totals(ours, 10, in_time())),
            (std::vector<TagTotals>{{.tag = "x", .links = 2, .clicks = 12, .human_clicks = 7},
                                    {.tag = "y", .links = 1, .clicks = 7, .human_clicks = 2}}));
}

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
  EXPECT_EQ(code_of(store->tags(ours, "", "nonsense!", 2, in_time())), "invalid_parameter");
}

TEST_P(CatalogueContract, SearchesEveryFieldInAnyCaseAndTakesWildcardsAsText) {
  put("Promo", {.destination = "https://xn--bcher-kva.example/stra%C3%9Fe"});
  put("b", {.title = "AÑO nuevo 100%", .tags = {"Spring sale"}});
  put("c", {.title = "a_b \\ it's"});
  EXPECT_EQ(list({.search = "promo"}), Codes{"Promo"});
  EXPECT_EQ(list({.search = "Bücher Straße"}), Codes{"Promo"});
  EXPECT_EQ(list({.search = "https://bücher.example/straße"}), Codes{"Promo"});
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

TEST_P(CatalogueContract, TakesALinkWithABarForBlocked) {
  put("barred", {.marks = {.bar = Bar::blocklist}});
  put("free");
  EXPECT_EQ(list({.status = Status::blocked}), Codes{"barred"});
  EXPECT_EQ(list({.status = Status::active}), Codes{"free"});
}

TEST_P(CatalogueContract, KeepsItsCursorUntilItIsCleared) {
  EXPECT_EQ(must(store->cursor(Feed::changes, in_time())), "");
  put("a", {.tags = {"x"}});
  EXPECT_TRUE(must(store->move_cursor(Feed::changes, "", "41", in_time())));
  EXPECT_TRUE(must(store->move_cursor(Feed::changes, "41", "42", in_time())));
  for (const char* stale : {"", "41"}) EXPECT_FALSE(must(store->move_cursor(Feed::changes, stale, "7", in_time())));
  EXPECT_EQ(must(open()->cursor(Feed::changes, in_time())), "42");
  EXPECT_EQ(must(store->cursor(Feed::totals, in_time())), "");
  must(store->clear(in_time()));
  EXPECT_FALSE(must(store->move_cursor(Feed::changes, "42", "43", in_time())));
  EXPECT_THAT(tags(), ::testing::IsEmpty());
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

TEST_P(CatalogueContract, CountsEachWorkspacesTagsThroughEditsDeletionsAndHandovers) {
  using Counts = std::vector<TagCount>;
  constexpr auto theirs = static_cast<WorkspaceId>(8);
  Link first = put("a", {.tags = {"x", "Été", "50%"}});
  Link second = put("b", {.tags = {"x", "y"}});
  update(second);
  put("c", {.workspace = theirs, .tags = {"x"}});
  EXPECT_EQ(tags(), (Counts{{"x", 2}, {"50%", 1}, {"y", 1}, {"Été", 1}}));
  EXPECT_EQ(tags("éT"), (Counts{{"Été", 1}}));
  EXPECT_EQ(tags("%"), Counts{});

  first.status = Status::deleted;
  for (first.version = 2; first.version <= 3; ++first.version) update(first);
  EXPECT_EQ(tags(), (Counts{{"x", 1}, {"y", 1}}));

  second.version = 2;
  second.workspace = theirs;
  update(second);
  EXPECT_EQ(tags(), Counts{});
  EXPECT_EQ(tags("", theirs), (Counts{{"x", 2}, {"y", 1}}));
}

TEST_P(CatalogueContract, FindsOnlyWhatWasPutSinceItWasCleared) {
  for (int i = 0; i < 40; ++i) put("old" + std::to_string(i));
  index_fully();
  must(store->clear(in_time()));
  put("wanted");
  for (int i = 0; i < 20; ++i) put("new" + std::to_string(i));
  EXPECT_EQ(list({.search = "wanted"}), Codes{"wanted"});
  index_fully();
  EXPECT_EQ(list({.search = "wanted"}), Codes{"wanted"});
  EXPECT_EQ(list({.search = "old"}), Codes{});
}

/// Links in a plain vector, and random changes and questions about them.
class CatalogueModel {
 public:
  struct Entry {
    Link link;
    LinkTotals totals;
  };

  explicit CatalogueModel(Time now) : now_(now) {}

  /// Adds a link, or changes one.
  const Entry& change() {
    if (entries_.empty() || below(3) != 0) {
      const auto count = std::ssize(entries_);
      // An import gives many links one time.
      const auto moment = count > 100 && count < 180 ? 100 : count;
      entries_.push_back({.link = {.key = {.code = std::to_string(count)},
                                   .version = 0,
                                   .created_at = now_ + Duration((moment / 3) - (below(20) == 0 ? 30 : 0))}});
      return fill(entries_.back());
    }
    return fill(entries_[below(entries_.size())]);
  }

  LinkFilter question() {
    LinkFilter filter{.order = static_cast<LinkOrder>(below(order_names.size())), .ascending = below(2) == 0};
    filter.workspace = below(3) == 0 ? std::nullopt : std::optional(some_workspace());
    for (std::size_t words = below(3); words > 0; --words) filter.search += text(1 + below(4)) + ' ';
    for (std::size_t tags = below(5); tags > 2; --tags) filter.tags.push_back(some_tag());
    if (below(3) == 0) filter.status = static_cast<Status>(below(status_names.size()));
    return filter;
  }

  [[nodiscard]] std::vector<std::string> answer(const LinkFilter& filter) const {
    std::vector<std::tuple<std::int64_t, Time, std::size_t>> ranked;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      const auto& [link, totals] = entries_[i];
      const std::array<std::int64_t, 4> ranks{0, static_cast<std::int64_t>(totals.clicks),
                                              static_cast<std::int64_t>(totals.human_clicks),
                                              to_micros(totals.last_clicked_at.value_or(Time()))};
      if (passes(link, filter)) ranked.emplace_back(ranks.at(std::to_underlying(filter.order)), link.created_at, i);
    }
    std::ranges::sort(ranked);
    if (!filter.ascending) std::ranges::reverse(ranked);
    std::vector<std::string> codes;
    codes.reserve(ranked.size());
    for (const auto& [rank, age, place] : ranked) codes.push_back(entries_[place].link.key.code);
    return codes;
  }

  std::size_t below(std::size_t bound) { return random_() % bound; }

 private:
  WorkspaceId some_workspace() { return static_cast<WorkspaceId>(below(20) == 0 ? 9 : below(2)); }
  std::string some_tag() { return std::to_string(below(1 + below(12))); }

  std::string text(std::size_t letters) {
    constexpr std::array alphabet{"a", "a", "a", "b", "b", "c", "ñ", "東", "%"};
    std::string made;
    while (letters-- > 0) made += alphabet.at(below(alphabet.size()));
    return made;
  }

  const Entry& fill(Entry& entry) {
    Link& link = entry.link;
    ++link.version;
    link.workspace = some_workspace();
    link.status = below(3) == 0 ? static_cast<Status>(below(status_names.size())) : Status::active;
    link.expires_at = below(4) == 0 ? std::optional(now_ + Duration(below(2))) : std::nullopt;
    link.title = text(below(6)) + ' ' + text(below(10));
    link.tags = {some_tag(), some_tag()};
    if (link.tags[0] == link.tags[1]) link.tags.clear();
    const std::uint64_t clicks = below(4);
    entry.totals = {.clicks = clicks, .human_clicks = below(clicks + 1)};
    if (clicks > 0) entry.totals.last_clicked_at = now_ + Duration(below(50));
    return entry;
  }

  [[nodiscard]] bool passes(const Link& link, const LinkFilter& filter) const {
    const auto has_word = [&](const std::string& word) { return link.title.contains(word); };
    const auto has_tag = [&](const std::string& tag) { return std::ranges::count(link.tags, tag) > 0; };
    return link.workspace == filter.workspace.value_or(link.workspace) &&
           (filter.status ? link.status_at(now_) == filter.status : link.status != Status::deleted) &&
           std::ranges::all_of(search_words(filter.search), has_word) && std::ranges::all_of(filter.tags, has_tag);
  }

  Time now_;
  std::mt19937 random_{1};
  std::vector<Entry> entries_;
};

TEST_P(CatalogueContract, AnswersAsAPlainScanWouldHoweverFarItsIndexHasGot) {
  CatalogueModel model(now);
  for (int step = 0; step < 500; ++step) {
    const auto& [link, totals] = model.change();
    update(link);
    must(store->put_totals({{std::pair(link.key, totals)}}, in_time()));
    if (model.below(25) == 0) index_fully();
    const LinkFilter filter = model.question();
    ASSERT_EQ(list_any(filter, 1 + model.below(40)), model.answer(filter)) << step << ": " << filter.search;
  }
}

}  // namespace atajo::testing
