#include <gmock/gmock.h>

#include "support/testing.h"
#include "telemetry/log.h"
#include "telemetry/metrics.h"
#include "telemetry/outage.h"

namespace atajo::testing {
namespace {

using ::testing::HasSubstr;

TEST(Metrics, AddUpEveryThreadsCounts) {
  Metrics metrics;
  {
    std::vector<std::jthread> threads(40);
    for (auto& thread : threads) thread = std::jthread([&] { metrics.counter("a_total", "A.", {{"k", "v"}}).add(2); });
  }
  metrics.gauge("b", "B.", [] { return 7; });
  EXPECT_THAT(metrics.render(), HasSubstr("# TYPE a_total counter\na_total{k=\"v\"} 80\n"));
  EXPECT_THAT(metrics.render(), HasSubstr("# TYPE b gauge\nb 7\n"));
}

TEST(Log, KeepsUsersTextOnOneLine) {
  ::testing::internal::CaptureStderr();
  log::info("title {}", "a\nforged {} line");
  EXPECT_THAT(::testing::internal::GetCapturedStderr(), ::testing::EndsWith(" info title a\\x0aforged {} line\n"));
}

TEST(Outage, CountsEveryFailureButLogsOnlyTheFirstAndTheRecovery) {
  Metrics metrics;
  Outage outage(metrics, "test");
  ::testing::internal::CaptureStderr();
  for (int i = 0; i < 5; ++i) outage.note(Result<void>(unavailable("The disk is full.")));
  for (int i = 0; i < 5; ++i) outage.note(Result<void>());
  EXPECT_EQ(std::ranges::count(::testing::internal::GetCapturedStderr(), '\n'), 2);
  EXPECT_THAT(metrics.render(), HasSubstr("atajo_failures_total{activity=\"test\"} 5\n"));
}

}  // namespace
}  // namespace atajo::testing
