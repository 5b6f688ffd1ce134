#include <gmock/gmock.h>

#include "support/testing.h"
#include "visitors/proxies.h"
#include "visitors/referrer.h"

namespace atajo::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

struct Header {
  std::string_view name;
  std::string_view value;
};

TrustedProxies trusting(const std::vector<std::string>& entries, AddressHeader header = AddressHeader::either) {
  return must(TrustedProxies::parse(entries, header));
}

Origin origin(const std::vector<Header>& headers, const TrustedProxies& proxies, std::string_view peer = "10.0.0.1") {
  return proxies.origin(must(IpAddress::parse(peer)), std::span(headers));
}

std::string client(const std::vector<Header>& headers, const TrustedProxies& proxies = trusting({"10.0.0.0/8"}),
                   std::string_view peer = "10.0.0.1") {
  return origin(headers, proxies, peer).address.to_string();
}

std::string country(const std::vector<Header>& headers, const TrustedProxies& proxies = trusting({"private"})) {
  const Origin found = origin(headers, proxies);
  return found.country ? std::string(found.country->name()) : "not said";
}

TEST(Proxies, OnlyAListedPeerIsBelieved) {
  const std::vector<Header> headers{{"X-Forwarded-For", "203.0.113.7"}};
  EXPECT_EQ(client(headers, TrustedProxies()), "10.0.0.1");
  EXPECT_EQ(client(headers, trusting({"loopback"})), "10.0.0.1");
  EXPECT_EQ(client(headers, trusting({"private"}), "127.0.0.1"), "127.0.0.1");
  EXPECT_EQ(client(headers, trusting({"private"})), "203.0.113.7");
  EXPECT_EQ(client(headers, trusting({"loopback"}), "::1"), "203.0.113.7");
  EXPECT_EQ(client(headers, trusting({"2001:db8::/32", " 10.0.0.1 "}), "::ffff:10.0.0.1"), "203.0.113.7");
  EXPECT_EQ(client({}), "10.0.0.1");
}

TEST(Proxies, AMalformedSettingIsRefusedAndCited) {
  for (const std::string entry : {"10.0.0.0/33", "proxy.example", "", "*"}) {
    const auto proxies = TrustedProxies::parse(std::vector<std::string>{"loopback", entry});
    ASSERT_EQ(code_of(proxies), "invalid_proxy");
    EXPECT_THAT(proxies.error().detail, AllOf(HasSubstr(entry), HasSubstr("CIDR")));
  }
  EXPECT_EQ(must(parse_address_header("X-Forwarded-For")), AddressHeader::x_forwarded_for);
  EXPECT_EQ(code_of(parse_address_header("x-real-ip")), "invalid_header");
}

TEST(Proxies, TheClientIsTheFirstStrangerFromTheRight) {
  EXPECT_EQ(client({{"x-forwarded-for", "198.51.100.1, 203.0.113.7,10.2.2.2 , ,"}}), "203.0.113.7");
  EXPECT_EQ(client({{"X-Forwarded-For", "198.51.100.1"}, {"X-Forwarded-For", "203.0.113.7"}}), "203.0.113.7");
  EXPECT_EQ(client({{"X-Forwarded-For", "203.0.113.7"}, {"X-Forwarded-For", "10.2.2.2"}}), "203.0.113.7");
  EXPECT_EQ(client({{"X-Forwarded-For", "10.3.3.3, 10.2.2.2"}}), "10.3.3.3");
}

TEST(Proxies, PortsBracketsAndQuotesAreRead) {
  EXPECT_EQ(client({{"X-Forwarded-For", "203.0.113.7:4711"}}), "203.0.113.7");
  EXPECT_EQ(client({{"X-Forwarded-For", "2001:db8::7"}}), "2001:db8::7");
  EXPECT_EQ(client({{"X-Forwarded-For", "[2001:db8::7]:4711"}}), "2001:db8::7");
  EXPECT_EQ(client({{"Forwarded", R"(For="[2001:db8::7]:_port";proto=https, for=10.2.2.2)"}}), "2001:db8::7");
  EXPECT_EQ(client({{"Forwarded", R"(by=10.9.9.9; for="203.0.113.7:80")"}}), "203.0.113.7");
}

TEST(Proxies, NothingBeyondAnUnknownHopIsBelieved) {
  EXPECT_EQ(client({{"X-Forwarded-For", "198.51.100.1, unknown, 10.2.2.2"}}), "10.2.2.2");
  for (const char* hop : {"for=unknown", "for=_hidden", "proto=https", "for=", "for=\"[::1\"", "for=\"[::1]x\""}) {
    EXPECT_EQ(client({{"Forwarded", "for=198.51.100.1"}, {"Forwarded", hop}}), "10.0.0.1") << hop;
  }
}

TEST(Proxies, AClientCannotHideWhatItsProxyAppends) {
  EXPECT_EQ(client({{"Forwarded", R"(for=198.51.100.1;x=", for=203.0.113.7)"}}), "203.0.113.7");
  EXPECT_EQ(client({{"Forwarded", R"(for=203.0.113.7;host="a\",for=198.51.100.1;x=\"")"}}), "203.0.113.7");
  std::vector<Header> many(100, {"X-Forwarded-For", "198.51.100.1"});
  many.push_back({"X-Forwarded-For", "203.0.113.7"});
  EXPECT_EQ(client(many), "203.0.113.7");
}

TEST(Proxies, ForgingTheHeaderThatTheProxyLeavesAloneGainsNoAddress) {
  const std::vector<Header> both{{"X-Forwarded-For", "203.0.113.7"}, {"Forwarded", "for=198.51.100.1"}};
  EXPECT_EQ(client(both), "10.0.0.1");
  EXPECT_EQ(client(both, trusting({"private"}, AddressHeader::x_forwarded_for)), "203.0.113.7");
  EXPECT_EQ(client(both, trusting({"private"}, AddressHeader::forwarded)), "198.51.100.1");
  EXPECT_EQ(client({both[1]}, trusting({"private"}, AddressHeader::x_forwarded_for)), "10.0.0.1");
  EXPECT_EQ(client({both[0], {"Forwarded", "for=203.0.113.7"}}), "203.0.113.7");
}

TEST(Proxies, ATrustedProxyMaySayTheCountry) {
  EXPECT_EQ(country({{"CF-IPCountry", "ES"}}), "ES");
  EXPECT_EQ(country({{"cloudfront-viewer-country", "cl"}}), "CL");
  EXPECT_EQ(country({{"CF-IPCountry", "T1"}}), "unknown");
  EXPECT_EQ(country({{"CF-IPCountry", "XX"}}), "not said");
  EXPECT_EQ(country({{"CF-IPCountry", "<b>"}}), "not said");
  EXPECT_EQ(country({{"CF-IPCountry", "ES"}, {"CloudFront-Viewer-Country", "ES"}}), "ES");
  EXPECT_EQ(country({{"CF-IPCountry", "ES"}, {"CloudFront-Viewer-Country", "CL"}}), "not said");
  EXPECT_EQ(country({{"CF-IPCountry", "ES"}}, TrustedProxies()), "not said");
}

TEST(Proxies, AStrangersHeaderIsWarnedOfOnceWithoutAnyAddress) {
  const TrustedProxies nobody;
  const auto logged = [&](const std::vector<Header>& headers) {
    ::testing::internal::CaptureStderr();
    origin(headers, nobody);
    return ::testing::internal::GetCapturedStderr();
  };
  EXPECT_EQ(logged({{"Accept", "*/*"}}), "");
  EXPECT_THAT(logged({{"X-Forwarded-For", "203.0.113.7"}}),
              AllOf(HasSubstr("server.trusted_proxies"), Not(HasSubstr("203.0.113")), Not(HasSubstr("10.0.0.1"))));
  EXPECT_EQ(logged({{"Forwarded", "for=203.0.113.7"}}), "");
}

std::string host(std::string_view header) {
  std::string buffer = "left over";
  return std::string(referrer_host(header, buffer));
}

TEST(Referrer, OnlyTheHostIsKept) {
  EXPECT_EQ(host("https://News.Example/a?b=c@d#e"), "news.example");
  EXPECT_EQ(host(" HTTP://user:p@ss@www.news.example.:8080?x "), "www.news.example");
  EXPECT_EQ(host("https://a.example\\@b.example/"), "a.example");
  EXPECT_EQ(host("android-app://com.Google.android.gm/"), "com.google.android.gm");
  EXPECT_EQ(host("http://localhost:3000"), "localhost");
  EXPECT_EQ(host("http://[2001:DB8:0::1]:80/"), "[2001:db8::1]");
  EXPECT_EQ(host("news.example/a?from=https://b.example"), "news.example");
  EXPECT_EQ(host("https://news.example/" + std::string(5000, 'a')), "news.example");
}

TEST(Referrer, AMissingOneIsDirect) {
  for (const char* header : {"", "  ", "-"}) EXPECT_EQ(host(header), "direct");
}

TEST(Referrer, WhatIsNotAHostIsUnknown) {
  for (const char* header :
       {"about:blank", "file:///a", "https://", "word", "https://a..example", "https://<b>.example", "https://=1+1",
        "https://-1", "https://a.example:x", "https://[x]", "https://\xff.example", "mailto:a@b.example"}) {
    EXPECT_EQ(host(header), "unknown") << header;
  }
}

TEST(Referrer, AHostIsNoLongerThanDnsAllowsAndNeverCutShort) {
  const std::string label = std::string(63, 'a') + ".";
  const std::string longest = label + label + label + std::string(61, 'a');
  EXPECT_EQ(host("https://" + longest), longest);
  EXPECT_EQ(host("https://" + longest + "a"), "unknown");
  EXPECT_EQ(host("https://a" + label + "example"), "unknown");
  EXPECT_EQ(host("https://" + std::string(max_referrer_size - 18, 'u') + "@a.example.net/"), "unknown");
}

TEST(Referrer, NoHostPosesAsARowOfOurs) {
  for (const char* header : {"https://direct/", "http://OTHER.", "android-app://direct", "direct", "other."}) {
    EXPECT_EQ(host(header), "unknown") << header;
  }
}

}  // namespace
}  // namespace atajo::testing
