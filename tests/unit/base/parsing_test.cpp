#include <array>

#include "base/address.h"
#include "base/bytes.h"
#include "base/crypto.h"
#include "base/json.h"
#include "base/quantity.h"
#include "base/text.h"
#include "support/testing.h"

namespace atajo::testing {
namespace {

TEST(Time, IsReadInEveryAcceptedSpelling) {
  for (const char* text : {"2027-01-05T10:30:00Z", "2027-01-05t10:30:00z", "2027-01-05 10:30:00", "2027-01-05T10:30",
                           "2027-01-05 10:30Z", "2027-01-05T12:30:00+02:00", "2027-01-05T04:45-0545",
                           "2027-01-05T10:30:00.000Z", " 2027-01-05 11:30:00 +01:00 "}) {
    EXPECT_EQ(format_time(at(text)), "2027-01-05T10:30:00Z") << text;
  }
  EXPECT_EQ(format_time(at("2027-01-05T10:30:00.25Z")), "2027-01-05T10:30:00.25Z");
  EXPECT_EQ(format_second(at("2027-01-05T10:30:00.75Z")), "2027-01-05T10:30:00Z");
}

TEST(Time, ThatIsOnlyADateIsItsStartOrItsEnd) {
  EXPECT_EQ(format_time(must(parse_time("2027-01-05", BareDate::start_of_day))), "2027-01-05T00:00:00Z");
  EXPECT_EQ(format_time(must(parse_time("2027-01-05", BareDate::end_of_day))), "2027-01-05T23:59:59Z");
}

TEST(Time, ThatIsAmbiguousOrImpossibleIsRefused) {
  for (const char* text : {"", "01/02/2027", "27-01-05", "2027-02-30", "2027-01-05T25:00", "2027-01-05T10",
                           "infinite-future", "1799143200", "9999-12-31T23:59:59-01:00", "2027-01-05T10:30Zx"}) {
    EXPECT_EQ(code_of(parse_time(text, BareDate::end_of_day)), "invalid_time") << text;
  }
}

TEST(Quantity, ReadsDurationsAndSizes) {
  EXPECT_EQ(must(parse_duration("1h30m")), 90min);
  EXPECT_EQ(must(parse_duration("1.5s")), 1500ms);
  EXPECT_EQ(must(parse_duration("400d")), 400 * 24h);
  EXPECT_EQ(format_duration(90min), "90m");
  EXPECT_EQ(must(parse_size("256MiB")), 256U << 20);
  EXPECT_EQ(must(parse_size("1.5 gb")), 1'500'000'000U);
  for (const char* text : {"", "10", "-1s", "ten", "5x", "infs", "999999999999d"})
    EXPECT_FALSE(parse_duration(text)) << text;
  for (const char* text : {"", "MiB", "-1", "1XB"}) EXPECT_FALSE(parse_size(text)) << text;
}

TEST(Text, DecodesOnlyWholeEscapes) { EXPECT_EQ(percent_decoded("a%2Fb%zz%+1%4%41"), "a/b%zz%+1%4A"); }

TEST(Text, IsCitedOnOneLineOfValidUtf8) {
  EXPECT_EQ(quote("a\r\n\x1b[0m\xff ñ"), "'a\\x0d\\x0a\\x1b[0m\\xff ñ'");
  EXPECT_EQ(quote(std::string(500, 'x')), "'" + std::string(80, 'x') + "...'");
}

TEST(Text, FoldsCaseAndSpellingForSearch) { EXPECT_EQ(fold_for_search("AN\u0303O Straße"), "año strasse"); }

TEST(Text, FindsTheNearestName) {
  constexpr std::array<std::string_view, 3> names{"long_url", "expires_at", "title"};
  EXPECT_EQ(nearest("expiresAt", names), "expires_at");
}

TEST(Bytes, ReadBackAndNoticeEveryTruncation) {
  std::string bytes;
  ByteWriter(bytes).number(UINT64_MAX).text("año").time(at("1969-07-20"));
  ByteReader whole(bytes);
  EXPECT_EQ(whole.number(), UINT64_MAX);
  EXPECT_EQ(whole.text(), "año");
  EXPECT_EQ(whole.time(), at("1969-07-20"));
  EXPECT_TRUE(whole.ok() && whole.done());

  for (std::size_t size = 0; size < bytes.size(); ++size) {
    ByteReader cut(std::string_view(bytes).substr(0, size));
    cut.number();
    cut.text();
    cut.time();
    EXPECT_FALSE(cut.ok()) << size;
  }
}

TEST(Json, HasOneCanonicalTextWhateverTheOrderOfItsFields) {
  EXPECT_EQ(canonical_text(must(parse_json(R"({"b": [2, {"y": 1, "x": null}], "a": "z"})"))),
            R"({"a":"z","b":[2,{"x":null,"y":1}]})");
}

TEST(Digest, TellsWhereOnePartEnds) { EXPECT_NE(digest({"ab", "c"}), digest({"a", "bc"})); }

TEST(Address, MappedAndPlainIpv4AreOneAddress) {
  EXPECT_EQ(must(IpAddress::parse("::ffff:81.2.69.142")), must(IpAddress::parse("81.2.69.142")));
  EXPECT_EQ(must(IpAddress::parse("::ffff:81.2.69.142")).to_string(), "81.2.69.142");
}

TEST(Address, KnowsWhatIsPublic) {
  for (const char* text : {"127.0.0.2", "::1", "10.1.2.3", "172.31.0.1", "169.254.1.1", "0.0.0.0", "::", "fd00::1",
                           "0:1::1", "2001::1", "ff02::1"}) {
    EXPECT_FALSE(must(IpAddress::parse(text)).is_public()) << text;
  }
  for (const char* text : {"172.32.0.1", "81.2.69.142", "2001:218::1"}) {
    EXPECT_TRUE(must(IpAddress::parse(text)).is_public()) << text;
  }
  EXPECT_FALSE(Cidr::parse("10.0.0.0/33"));
}

}  // namespace
}  // namespace atajo::testing
