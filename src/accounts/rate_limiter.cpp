#include "accounts/rate_limiter.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <vector>

#include "base/crypto.h"

namespace atajo {
namespace {

/// What was spent between two moments.
struct Spent {
  std::uint64_t count = 0;
  Time first;
  Time last;

  /// How much of it was after `since`.
  [[nodiscard]] double after(Time since) const {
    if (since >= last) return 0;
    if (since < first) return static_cast<double>(count);
    return static_cast<double>(count - 1) * static_cast<double>((last - since).count()) /
           static_cast<double>((last - first).count());
  }

  /// The earliest `since` after which at most `amount` was spent.
  [[nodiscard]] Time down_to(std::uint64_t amount) const {
    if (amount + 1 >= count) return first;
    const double share = static_cast<double>(amount) / static_cast<double>(count - 1);
    return last - std::chrono::floor<Duration>((last - first) * share);
  }
};

struct Tally {
  std::uint64_t hash = 0;
  Rate rate;
  Spent earlier;
  Spent current;

  [[nodiscard]] std::uint64_t used(Time now) const {
    const Time since = now - rate.window;
    return static_cast<std::uint64_t>(std::ceil(earlier.after(since) + current.after(since)));
  }

  [[nodiscard]] double share_used(Time now) const {
    return static_cast<double>(used(now)) / static_cast<double>(rate.count);
  }

  Headroom spend(std::uint64_t cost, Time now) {
    // A clock that is set back must not lock anybody out until it has caught up.
    if (now + rate.window < current.last) earlier = current = {};
    if (current.count > 0 && now >= current.first + rate.window) earlier = std::exchange(current, {});

    const std::uint64_t left = rate.count - std::min(rate.count, used(now));
    if (const std::uint64_t needed = std::max<std::uint64_t>(cost, 1); left < needed) {
      const std::uint64_t room = rate.count - needed;
      const Time since = current.count > room ? current.down_to(room) : earlier.down_to(room - current.count);
      return {.allowed = false, .remaining = left, .wait = since + rate.window - now};
    }
    if (cost > 0) {
      if (current.count == 0) current.first = now;
      current.last = std::max(current.last, now);
      current.count += cost;
    }
    return {.remaining = left - cost,
            .wait = std::max(Duration(), std::max(earlier.last, current.last) + rate.window - now)};
  }
};

class MemoryLimiter final : public RateLimiter {
 public:
  MemoryLimiter(const Clock& clock, Metrics& metrics, std::size_t most_keys)
      : clock_(clock),
        shards_(std::max<std::size_t>(1, most_keys / shard_size)),
        forgotten_(metrics.counter("atajo_limiter_evictions_total",
                                   "Counts that a full rate limiter forgot before they had run out.")) {}

  Headroom spend(std::string_view key, Rate rate, std::uint64_t cost, Deadline /*deadline*/) override {
    const std::uint64_t hash = digest_number({salt_, key});
    Shard& shard = shards_[hash % shards_.size()];
    const std::lock_guard lock(shard.mutex);
    const Time now = clock_.now();
    auto tally = std::ranges::find(shard.tallies, hash, &Tally::hash);
    if (tally == shard.tallies.end()) {
      if (cost == 0) return {.remaining = rate.count};
      tally = make_room(shard.tallies, now);
      *tally = {.hash = hash};
    }
    tally->rate = rate;
    return tally->spend(cost, now);
  }

 private:
  /// Few enough to search one by one.
  static constexpr std::size_t shard_size = 64;

  struct Shard {
    std::mutex mutex;
    std::vector<Tally> tallies;
  };

  std::vector<Tally>::iterator make_room(std::vector<Tally>& tallies, Time now) {
    if (tallies.size() < shard_size) return tallies.emplace(tallies.end());
    const auto lightest =
        std::ranges::min_element(tallies, {}, [&](const Tally& each) { return each.share_used(now); });
    if (lightest->used(now) > 0) forgotten_.add();
    return lightest;
  }

  const Clock& clock_;
  const std::string salt_ = random_bytes(16);
  std::vector<Shard> shards_;
  Counter& forgotten_;
};

}  // namespace

std::unique_ptr<RateLimiter> make_memory_limiter(const Clock& clock, Metrics& metrics, std::size_t most_keys) {
  return std::make_unique<MemoryLimiter>(clock, metrics, most_keys);
}

}  // namespace atajo
