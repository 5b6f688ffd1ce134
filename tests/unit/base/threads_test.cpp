#include <latch>

#include "base/periodic.h"
#include "base/pool.h"
#include "support/testing.h"

namespace atajo::testing {
namespace {

TEST(Pool, RefusesPastItsQueueAndRunsAllThatItTook) {
  std::atomic<int> ran = 0;
  std::latch started(1);
  std::latch release(1);
  {
    Pool pool("test", 1, 2);
    ASSERT_TRUE(pool.submit([&] {
      started.count_down();
      release.wait();
    }));
    started.wait();
    EXPECT_TRUE(pool.submit([&] { ++ran; }));
    EXPECT_TRUE(pool.submit([&] { ++ran; }));
    EXPECT_FALSE(pool.submit([&] { ++ran; }));
    release.count_down();
  }
  EXPECT_EQ(ran, 2);
}

TEST(Periodic, RepeatsAtOnceWhileThereIsWorkAndStopsWithoutWaitingOutItsRest) {
  std::atomic<int> steps = 0;
  {
    const Periodic periodic("test", 1h, [&] { return ++steps < 3 ? Next::again : Next::rest; });
    ASSERT_TRUE(eventually([&] { return steps == 3; }));
  }
  EXPECT_EQ(steps, 3);
}

}  // namespace
}  // namespace atajo::testing
