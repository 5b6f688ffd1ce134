#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "accounts/rate.h"
#include "telemetry/metrics.h"

namespace atajo {

/// Where a key stands against its rate.
struct Headroom {
  bool allowed = true;
  std::uint64_t remaining = 0;

  /// If refused, until the same cost would be allowed; otherwise, until the whole allowance is back.
  Duration wait{};
};

/// Sliding-window counters. Safe to call from any thread.
///
/// A key has a count for its current window and one for the window before. The earlier count drains evenly over the
/// span in which it was spent, one window later, so a burst is forgotten exactly a window after it.
class RateLimiter {
 public:
  virtual ~RateLimiter() = default;

  /// Spends all of `cost`, which is at most the rate's count, or none. A cost of 0 asks whether 1 would be allowed.
  /// It can't fail: a limiter that loses its backend counts on its own.
  [[nodiscard]] virtual Headroom spend(std::string_view key, Rate rate, std::uint64_t cost, Deadline deadline) = 0;
};

/// Counts in this process, and never waits. Past `most_keys` it forgets the keys that have spent the least of their
/// allowance, so that a crowd of newcomers can't clear an abuser's count.
std::unique_ptr<RateLimiter> make_memory_limiter(const Clock& clock, Metrics& metrics, std::size_t most_keys = 1 << 17);

}  // namespace atajo
