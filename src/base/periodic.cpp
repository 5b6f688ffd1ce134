#include "base/periodic.h"

#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <tuple>
#include <utility>

#include "base/pool.h"

namespace atajo {

Periodic::Periodic(std::string name, Duration interval, std::function<Next()> step)
    : thread_([name = std::move(name), interval, step = std::move(step)](const std::stop_token& stop) {
        name_this_thread(name);
        // On a busy core this takes a quarter of the time, not half: enough to keep up, while visitors come first.
        // Linux applies it to the calling thread alone.
        std::ignore = ::nice(5);
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any alarm;
        while (!stop.stop_requested()) {
          const Next next = step();
          if (next == Next::stop) return;
          if (next == Next::rest) alarm.wait_for(lock, stop, interval, [] { return false; });
        }
      }) {}

}  // namespace atajo
