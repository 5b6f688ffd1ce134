#include <gtest/gtest.h>

#include <fstream>

#include "abuse/list_entry.h"
#include "abuse/list_sources.h"
#include "abuse/reviews.h"
#include "base/lines.h"
#include "links/url.h"
#include "support/testing.h"

namespace atajo::testing {
namespace {

using Texts = std::initializer_list<std::string_view>;

class ListsFromFiles : public ::testing::Test {
 protected:
  void write(std::string_view content, std::string_view name = "block") {
    std::ofstream(folder / name, std::ios::binary) << content;
  }

  ListSummary load(std::string_view blocked, std::string_view allowed = "") {
    write(blocked);
    write(allowed, "allow");
    must(files.load());
    return files.files().front().summary;
  }

  void expect(Lists::Answer answer, Texts urls) {
    for (const std::string_view url : urls) EXPECT_EQ(lists.find(must(Url::parse(url)).to_string()), answer) << url;
  }
  void expect_blocked(Texts urls) { expect(Lists::Answer::blocked, urls); }
  void expect_unlisted(Texts urls) { expect(Lists::Answer::unlisted, urls); }

  Scratch folder;
  ManualClock clock;
  Metrics metrics;
  Lists lists{metrics};
  ListFiles files{lists, {folder / "block"}, {folder / "allow"}, clock, metrics};
};

TEST_F(ListsFromFiles, ADomainCoversItsSubdomainsHoweverTheyAreSpelt) {
  load("Bad.Example.\nbücher.example\n203.0.113.9\n2001:db8::1\n*.zip\n");
  expect_blocked(
      {"http://bad.example", "https://a.b.BAD.example:8443/x", "https://bad.example../", "https://bad。example/",
       "https://%62ad%2Eexample/", "https://ｂａｄ．example/", "https://b\u00adad.example/", "ftp://bad.example/",
       "sftp://BAD.example/a", "https://xn--bcher-kva.example/", "https://BÜCHER.example/", "http://3405803785/",
       "http://0xcb.0.0161.9:81/", "http://[::ffff:203.0.113.9]/", "http://[2001:0DB8:0::1]/", "https://a.zip/"});
  expect_unlisted({"https://notbad.example/", "https://bad.example.org/", "https://good.example/bad.example",
                   "http://203.0.113.90/", "https://good.example/a.zip"});
}

TEST_F(ListsFromFiles, APrefixCoversWhatIsUnderItAndNotItsNeighbours) {
  load("https://files.example/u/Bad/\nhttp://www.go.example/?id=7#top\nfiles.example/a b\nhttp://whole.example/\n");
  expect_blocked({"http://files.example/u/bad", "https://www.files.example:444/U/BAD/x?y",
                  "https://files.example/u/%62ad?x", "https://files.example/u/%2562ad#x",
                  "https://files.example//u/x/../bad;v=1", "https://files.example/u%2Fbad",
                  "https://files.example/u/bad/..%2F..%2Fx", "https://files.example/u/bad/%252e%252e/x",
                  "https://go.example/?id=7&a=b", "https://files.example/a%20b", "https://whole.example/any"});
  expect_unlisted({"https://files.example/u/badge", "https://files.example/u", "https://other.files.example/u/bad",
                   "https://go.example/?id=77", "https://go.example/", "https://sub.whole.example/"});
}

TEST_F(ListsFromFiles, AUrlWithBackslashesCoversItself) {
  load(R"(http://files.example/u\bad?from=a\b)");
  expect_blocked({R"(http://files.example/u\bad?from=a\b)", "http://files.example/u/bad?from=a%5Cb"});
}

TEST_F(ListsFromFiles, PatternsAndStarsMatchWhateverTheSchemeAndCase) {
  load("/\\.EXE$/\n/^https://pay-[a-z]+\\./\nads*.cdn.example\nhost.example/login*\n/^mailto:.*@spam/\n");
  expect_blocked({"https://a.example/setup.%65xe", "http://pay-now.example/", "https://x.ads7.cdn.example/",
                  "https://host.example/LOGIN.php", "mailto:a@spam.example"});
  expect_unlisted(
      {"https://a.example/exe", "https://a.example/https://pay-now.x", "https://ads.example/.cdn.example/"});
}

TEST_F(ListsFromFiles, TheNarrowerEntryDecidesBetweenTheLists) {
  load("bad.example\nboth.example\ngood.example/malware\n/\\.exe$/\n",
       "ok.bad.example\nboth.example\ngood.example\n/^bad\\.example/about$/");
  expect(Lists::Answer::allowed, {"https://a.ok.bad.example/", "https://both.example/", "https://good.example/a.exe",
                                  "https://bad.example/about"});
  expect_blocked({"https://other.bad.example/", "https://good.example/malware/x"});
}

TEST_F(ListsFromFiles, ReadsHostsFilesAndAdblockRules) {
  const ListSummary summary = load(
      "[Adblock Plus 2.0]\n! Title\n# caf\xe9\n127.0.0.1 localhost localhost.localdomain\n::1\tip6-localhost\n"
      "fe80::1%lo0 localhost\n255.255.255.255 broadcasthost\n0.0.0.0 0.0.0.0\n"
      "0.0.0.0\ta.example  b.example # not.example\r  c.example  \r\n\n||d.example^\n||e.example/x^$all\n.f.example\n"
      "hxxps://g[.]example/x\nh.example#why\ni.example ; why");
  EXPECT_EQ(summary.first_bad_lines, std::vector<std::string>());
  EXPECT_EQ(summary.entries, 9);
  expect_blocked({"a.example", "b.example", "c.example", "w.d.example", "e.example/x", "f.example", "g.example/x",
                  "h.example", "i.example"});
  expect_unlisted({"not.example", "localhost", "127.0.0.1", "0.0.0.0", "e.example"});
}

TEST_F(ListsFromFiles, AnAddressWithACountIsNoLineOfAHostsFile) {
  EXPECT_EQ(load("# Address\tsightings\n203.0.113.9\t7\nbad.example 12\n").bad_lines, 0);
  expect_blocked({"203.0.113.9", "bad.example"});
}

TEST_F(ListsFromFiles, ReadsOnlyTheUrlsOfCsvFeeds) {
  for (const std::string_view feed :
       Texts{R"(####
# id,dateadded,url,url_status,link
"1","2027-01-05 10:00:00","http://bad.example/a,b","online","https://feed.example/1/"
)",
             "phish_id,detail_url,url\r\n1,https://feed.example/1/,\"http://bad.example/a,b\"\r\n",
             "\"1\",\"2027-01-05\",\"http://bad.example/a,b\",\"https://feed.example/1/\"\n",
             "Domain;URL\nfeed.example;http://bad.example/a,b\n;\n",
             "url\tsource\nhttp://bad.example/a,b\tfeed.example\n", "url\nhttp://user@bad.example/a,b\n"}) {
    const ListSummary summary = load(feed);
    EXPECT_EQ(std::pair(summary.entries, summary.bad_lines), std::pair(1UZ, 0UZ)) << feed;
    expect_blocked({"bad.example/a,b"});
    expect_unlisted({"bad.example/a", "feed.example/1/"});
  }
}

TEST_F(ListsFromFiles, ANoteOfSeveralLinesInAFeedListsNothingItMentions) {
  EXPECT_EQ(load("id,url,note\n1,http://a.example/,\"It imitates\ngood.example\n\"\n2,http://b.example/,\n").entries,
            2);
  expect_blocked({"a.example", "b.example"});
  expect_unlisted({"good.example"});
}

TEST_F(ListsFromFiles, CountsAndSkipsLinesThatWouldBlockTheWrongThing) {
  const ListSummary summary = load(
      "bad.example\r\n\r\ncom\nsee good.example for more\ngood.example##.banner\n||good.example^$third-party\n"
      "@@||good.example^\n198.51.100.0/24\n2027\nme@good.example\n/(/\n/.*/\n*\n*.*\n" +
      std::string(3 * longest_line, 'a') + ".example\nlast.example");
  EXPECT_EQ(summary.entries, 2);
  EXPECT_EQ(summary.bad_lines, 13);
  EXPECT_EQ(summary.first_bad_lines.size(), 5);
  EXPECT_TRUE(summary.first_bad_lines.front().starts_with("Line 3: 'com'")) << summary.first_bad_lines.front();
  expect_unlisted({"good.example", "example.com"});
}

TEST_F(ListsFromFiles, ReadsUtf16AndLinesThatSpanReads) {
  std::string bytes = "\xff\xfe";
  for (int i = 0; i < 20'000; ++i) {
    for (const char c : std::to_string(i) + ".example\r\n") bytes += {c, '\0'};
  }
  const ListSummary summary = load(bytes);
  EXPECT_EQ(std::pair(summary.entries, summary.bad_lines), std::pair(20'000UZ, 0UZ));
  load("\uFEFFa.example\n\uFEFFb.example\n");
  expect_blocked({"a.example", "b.example"});
}

TEST_F(ListsFromFiles, ReloadsAFileOnceItHasStoppedChanging) {
  load("a.example\n");
  const std::uint32_t generation = lists.generation();
  files.reload_changed();
  files.reload_changed();
  EXPECT_EQ(lists.generation(), generation);

  write("bb.example\n");
  files.reload_changed();
  expect_blocked({"a.example"});
  files.reload_changed();
  expect_blocked({"bb.example"});
  expect_unlisted({"a.example"});
}

TEST_F(ListsFromFiles, KeepsTheOldEntriesWhenAFileIsNoList) {
  load("a.example\n");
  for (const std::string_view content :
       Texts{"<!doctype html>\nb.example\n", "404: Not Found", {"\x1f\x8b\0b.example\n", 13}}) {
    write(content);
    files.reload();
    EXPECT_NE(files.files().front().error, "") << content;
    expect_blocked({"a.example"});
  }
  std::filesystem::remove(folder / "block");
  files.reload();
  expect_blocked({"a.example"});
  write("# Nothing today.\n");
  files.reload();
  EXPECT_EQ(files.files().front().error, "");
  expect_unlisted({"a.example"});
}

TEST_F(ListsFromFiles, TheLatestWriteOfAnEntryStaysInWhateverOrderTheyArrive) {
  const Block added{.value = "a.example", .at = clock.now()};
  const Block lifted{.value = "a.example", .at = clock.now() + 1s, .lifted = true};
  lists.apply(std::array{lifted, added, Block{.value = "b.example", .at = clock.now()}});
  expect_unlisted({"a.example"});
  expect_blocked({"b.example"});
  EXPECT_EQ(must(decode_block(encode_block(lifted))), lifted);
  EXPECT_FALSE(decode_block("\x02" + encode_block(lifted).substr(1)));
}

TEST(ListEntries, AreKeptInOneSpelling) {
  using Kind = Block::Kind;
  EXPECT_EQ(must(read_list_entry(" *.Bad.Example. ")), (ListEntry{.kind = Kind::domain, .value = "bad.example"}));
  EXPECT_EQ(must(read_list_entry("https://bad.example/", Kind::domain)),
            (ListEntry{.kind = Kind::domain, .value = "bad.example"}));
  EXPECT_EQ(must(read_list_entry("zip", Kind::domain)).value, "zip");
  EXPECT_EQ(must(read_list_entry("HTTP://www.bad.example:81/%41/*")),
            (ListEntry{.kind = Kind::prefix, .value = "bad.example/a/"}));
  EXPECT_FALSE(read_list_entry("bad.example/a", Kind::domain));
  EXPECT_FALSE(read_list_entry("(a{100}){100}", Kind::pattern));
  EXPECT_FALSE(read_list_entry("", Kind::pattern));
}

TEST(OwnDomain, NeverReachesOtherUsersOfASharedHost) {
  EXPECT_EQ(own_domain("https://a.b.shop.co.uk./x"), "shop.co.uk");
  EXPECT_EQ(own_domain("https://www.someone.github.io/"), "someone.github.io");
  EXPECT_EQ(own_domain("https://a.someone.wordpress.com/"), "someone.wordpress.com");
  EXPECT_EQ(own_domain("https://bucket.s3.amazonaws.com/"), "bucket.s3.amazonaws.com");
  EXPECT_EQ(own_domain("http://203.0.113.9:81/"), "203.0.113.9");
  for (const std::string_view url :
       {"https://docs.google.com/forms/1", "https://s3.amazonaws.com/bucket", "https://github.io/",
        "https://www.wordpress.com/", "https://wordpress.com/", "mailto:a@b.example"}) {
    EXPECT_EQ(own_domain(url), "") << url;
  }
}

}  // namespace
}  // namespace atajo::testing
