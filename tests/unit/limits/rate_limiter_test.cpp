#include <random>

#include "accounts/limits.h"
#include "support/testing.h"

namespace atajo::testing {
namespace {

class Limiter : public ::testing::Test {
 protected:
  Headroom spend(std::uint64_t cost = 1, std::string_view key = "a") { return limiter->spend(key, rate, cost, {}); }

  const Rate rate{.count = 20, .window = 1h};
  ManualClock clock;
  Metrics metrics;
  std::unique_ptr<RateLimiter> limiter = make_memory_limiter(clock, metrics, 256);
};

TEST_F(Limiter, ABurstIsForgottenExactlyAWindowLater) {
  EXPECT_EQ(spend(19).remaining, 1);
  EXPECT_FALSE(spend(2).allowed);
  EXPECT_TRUE(spend().allowed);
  EXPECT_EQ(spend().wait, 1h);
  EXPECT_TRUE(spend(20, "b").allowed);
  clock.advance(1h - 1us);
  EXPECT_FALSE(spend().allowed);
  clock.advance(1us);
  EXPECT_TRUE(spend(20).allowed);
}

TEST_F(Limiter, TheTurnOfAWindowGivesNoSecondAllowance) {
  spend();
  clock.advance(59min);
  spend(19);
  clock.advance(2min);
  EXPECT_FALSE(spend(2).allowed);
}

TEST_F(Limiter, AskingSpendsNothing) {
  spend(19);
  EXPECT_TRUE(spend(0).allowed);
  EXPECT_TRUE(spend().allowed);
  EXPECT_FALSE(spend(0).allowed);
}

TEST_F(Limiter, TheWaitThatItNamesIsEnoughAndNoMoreThanAWindow) {
  std::mt19937 random(1);
  int refusals = 0;
  for (int i = 0; i < 20'000; ++i) {
    clock.advance(std::chrono::seconds(random() % 900));
    const std::uint64_t cost = 1 + (random() % 2 == 0 ? 0 : random() % rate.count);
    const Headroom standing = spend(cost);
    if (standing.allowed) continue;
    ++refusals;
    ASSERT_GT(standing.wait, 0s);
    ASSERT_LE(standing.wait, rate.window);
    clock.advance(std::chrono::ceil<std::chrono::seconds>(standing.wait));
    ASSERT_TRUE(spend(cost).allowed);
  }
  EXPECT_GT(refusals, 1000);
}

TEST_F(Limiter, AClientThatNeverRestsGetsTheRate) {
  int allowed = 0;
  for (int minute = 0; minute < 100 * 60; ++minute, clock.advance(1min)) allowed += spend().allowed ? 1 : 0;
  EXPECT_NEAR(allowed, 2000, 100);
}

TEST_F(Limiter, ACrowdOfNewKeysDoesNotClearAHeavyOne) {
  spend(20);
  for (int i = 0; i < 10'000; ++i) spend(1, std::to_string(i));
  EXPECT_FALSE(spend().allowed);
  EXPECT_GE(metrics.total("atajo_limiter_evictions_total"), 10'000 - 256);
}

TEST_F(Limiter, AClockSetBackLocksNobodyOut) {
  spend(20);
  clock.advance(-48h);
  EXPECT_TRUE(spend().allowed);
}

TEST(Rate, IsACountAndATime) {
  EXPECT_EQ(must(Rate::parse("20/1h")), (Rate{.count = 20, .window = 1h}));
  EXPECT_EQ(must(Rate::parse("6000 / m")).to_string(), "6000/1m");
  for (const char* text : {"", "20", "0/1h", "-1/1h", "20/", "20/0s", "20/1h/2", "1/400d", "x/1h"}) {
    EXPECT_EQ(code_of(Rate::parse(text)), "invalid_rate") << text;
  }
}

}  // namespace
}  // namespace atajo::testing
