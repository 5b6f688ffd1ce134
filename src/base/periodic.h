#pragma once

#include <functional>
#include <string>
#include <thread>

#include "base/time.h"

namespace atajo {

/// What a step of background work asks for next.
enum class Next : std::uint8_t {
  again,  ///< There is more to do now.
  rest,   ///< Wait for the interval.
  stop,   ///< The work is finished for good.
};

/// A thread that repeats a step, starting at once. Destroying it waits for the step in progress, so keep steps short.
class Periodic {
 public:
  Periodic(std::string name, Duration interval, std::function<Next()> step);

 private:
  std::jthread thread_;
};

}  // namespace atajo
