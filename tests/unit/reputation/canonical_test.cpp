#include "abuse/reputation/canonical.h"

#include <gmock/gmock.h>

#include <fstream>
#include <random>

#include "base/json.h"
#include "base/quantity.h"
#include "support/testing.h"

namespace atajo {
namespace {

using namespace atajo::testing;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;
using ::testing::UnorderedElementsAreArray;

std::string canonical(std::string_view url) { return CanonicalUrl(url).text(); }
std::vector<std::string> expressions(std::string_view url) { return CanonicalUrl(url).expressions(); }

TEST(Canonical, EverySpellingOfAHostIsOne) {
  for (const char* host : {"BAD.Example", "bad.example.", "..bad...example..", "%62ad%2Eexample", "%2562ad.example",
                           "bad。example．", "ｂａｄ.example", "bad.example:8443", "user:p@ss@bad.example",
                           "good.example%2F@bad.example", "ba\td.exam\r\nple"}) {
    EXPECT_EQ(canonical(std::string("HTTPS://") + host), "https://bad.example/") << host;
  }
  EXPECT_EQ(canonical("http://Bücher.example"), "http://xn--bcher-kva.example/");
  EXPECT_EQ(canonical("bad.example:8080/a"), "http://bad.example/a");
}

TEST(Canonical, EverySpellingOfAnAddressIsOne) {
  for (const char* host : {"192.0.2.1", "3221225985", "0xC0.0.0x2.01", "0300.0.513", "192..0.2.1.", "0XC0000201",
                           "[::ffff:192.0.2.1]", "[::FFFF:c000:201]:80", "[64:ff9b::c000:201]"}) {
    const CanonicalUrl url(std::string("http://") + host);
    EXPECT_EQ(url.text(), "http://192.0.2.1/") << host;
    EXPECT_TRUE(url.host_is_address()) << host;
  }
  EXPECT_EQ(canonical("http://[2001:0DB8:0:0::0001]/"), "http://[2001:db8::1]/");
  EXPECT_FALSE(CanonicalUrl("http://1.2.3.4.5/").host_is_address());
}

TEST(Canonical, ThePathIsResolvedAndTheQueryIsNot) {
  const CanonicalUrl url("http://a.example//b/./c/%2e%2E/%2544?x=//../%41#end");
  EXPECT_EQ(url.without_scheme(), "a.example/b/D?x=//../A");
  EXPECT_EQ(url.host(), "a.example");
  EXPECT_EQ(url.path(), "/b/D");
  EXPECT_EQ(url.path_and_query(), "/b/D?x=//../A");
  EXPECT_EQ(canonical("http://a.example/b/../../.."), "http://a.example/");
  EXPECT_EQ(canonical("http://a.example/b/c/.."), "http://a.example/b/");
  EXPECT_EQ(canonical("http://a.example?"), "http://a.example/?");
  EXPECT_EQ(canonical("http://a.example/é %23%0a%"), "http://a.example/%C3%A9%20%23%0A%25");
}

TEST(Canonical, AUrlWithoutAHostHasNoExpressions) {
  for (const char* url : {"mailto:someone@a.example", "", "http://", "http://.../a"}) {
    EXPECT_THAT(expressions(url), IsEmpty()) << url;
  }
}

TEST(Canonical, ExpressionsJoinSuffixesOfTheHostToPrefixesOfThePath) {
  EXPECT_THAT(expressions("http://a.b.com/1/2.html?q"),
              UnorderedElementsAre("a.b.com/1/2.html?q", "a.b.com/1/2.html", "a.b.com/", "a.b.com/1/",
                                   "b.com/1/2.html?q", "b.com/1/2.html", "b.com/", "b.com/1/"));
  EXPECT_THAT(expressions("http://a.b.co.uk"), ElementsAre("a.b.co.uk/", "b.co.uk/"));
  EXPECT_THAT(expressions("http://co.uk"), ElementsAre("co.uk/"));
  EXPECT_THAT(expressions("http://192.0.2.1/a/"), ElementsAre("192.0.2.1/a/", "192.0.2.1/"));
  EXPECT_EQ(expressions("http://a.b.c.d.e.f.g.com/1/2/3/4/5/6?7").size(), 30);
}

TEST(Canonical, TheRegistrableDomainFollowsThePublicSuffixList) {
  EXPECT_EQ(registrable_domain("a.b.co.uk"), "b.co.uk");
  EXPECT_EQ(registrable_domain("www.a.github.io"), "a.github.io");
  EXPECT_EQ(registrable_domain("a.b.unlisted"), "b.unlisted");
  EXPECT_EQ(registrable_domain("com"), "com");
  EXPECT_EQ(registrable_domain(std::string(1000, 'a') + ".b.com"), "b.com");
  std::string deep;
  for (int i = 0; i < 200; ++i) deep += "a.";
  EXPECT_EQ(registrable_domain(deep + "b.com"), "b.com");
}

TEST(Canonical, AnyBytesGivePrintableAsciiAndAtMostThirtyExpressions) {
  constexpr std::array<std::string_view, 20> pieces{"http://", "a", "B", ".", "..", "/", "%",    "25", "2e", "2f",
                                                    "?",       "@", ":", "[", "]",  "1", "\xff", "。", " ",  "\\"};
  std::mt19937 random(1);
  CanonicalUrl url;
  for (int round = 0; round < 20'000; ++round) {
    std::string text;
    for (std::size_t size = random() % 16; size > 0; --size) text += pieces.at(random() % pieces.size());
    url.assign(text);
    ASSERT_TRUE(std::ranges::all_of(url.text(), [](char c) { return c > ' ' && c <= '~'; })) << text;
    ASSERT_EQ(url.text(), canonical(text)) << text;
    ASSERT_LE(url.expressions().size(), 30) << text;
  }
}

TEST(Canonical, GooglesOwnExamplesPass) {
  const std::string path = data_set("safe-browsing-canonical.jsonl");
  if (path.empty()) GTEST_SKIP() << "safe-browsing-canonical.jsonl is not in $ATAJO_TEST_DATA";
  std::ifstream file(path);
  int rows = 0;
  for (std::string line; std::getline(file, line); ++rows) {
    const json::object row = must(parse_json(line)).as_object();
    std::string input(row.at("input").as_string());
    if (const json::value* hex = row.if_contains("input_hex")) {
      input.clear();
      for (std::string_view rest = hex->as_string(); !rest.empty(); rest.remove_prefix(2)) {
        input += static_cast<char>(must(parse_integer<unsigned char>(rest.substr(0, 2), 16)));
      }
    }
    if (const json::value* wanted = row.if_contains("canonical")) {
      EXPECT_EQ(canonical(input), std::string_view(wanted->as_string())) << line;
    } else {
      std::vector<std::string> all;
      for (const json::value& one : row.at("expressions").as_array()) all.emplace_back(one.as_string());
      EXPECT_THAT(expressions(input), UnorderedElementsAreArray(all)) << line;
    }
  }
  EXPECT_GT(rows, 0);
}

}  // namespace
}  // namespace atajo
