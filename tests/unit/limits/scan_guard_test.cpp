#include "api/scan_guard.h"

#include "support/testing.h"

namespace atajo::testing {
namespace {

/// System tests come from loopback, so only here can the peer be a public address.
bool taken_for_a_scanner(std::string_view peer, const std::vector<http::Header>& headers) {
  const ManualClock clock;
  Metrics metrics;
  const auto limiter = make_memory_limiter(clock, metrics, 64);
  const Limits limits({.enabled = true, .unknown_codes = {.count = 1, .window = 1h}}, *limiter, metrics);
  const TrustedProxies proxies = must(TrustedProxies::parse(std::array{std::string("loopback")}));
  const api::ScanGuard guard(limits, proxies);
  const http::Request request{.headers = headers, .peer = must(IpAddress::parse(peer))};
  guard.note_unknown_code(request);
  return guard.refusal(request).has_value();
}

TEST(Scanners, APeerThatShowsAnySignOfBeingAProxyIsNeverLimited) {
  EXPECT_TRUE(taken_for_a_scanner("203.0.113.9", {}));
  for (const char* name : {"X-Forwarded-For", "Forwarded", "x-real-ip", "Via", "CF-Connecting-IP"}) {
    EXPECT_FALSE(taken_for_a_scanner("203.0.113.9", {{.name = name, .value = "198.51.100.1"}})) << name;
  }
}

TEST(Scanners, TheClientOfATrustedProxyIsLimitedWhateverElseTheProxyAdds) {
  EXPECT_TRUE(taken_for_a_scanner(
      "127.0.0.1", {{.name = "X-Forwarded-For", .value = "203.0.113.9"}, {.name = "Via", .value = "1.1 proxy"}}));
}

}  // namespace
}  // namespace atajo::testing
