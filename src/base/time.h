#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace atajo {

using namespace std::chrono_literals;

using Duration = std::chrono::microseconds;
using Time = std::chrono::sys_time<Duration>;

/// When a request must be over. It is made once and passed down to every call that may block.
using Deadline = std::chrono::steady_clock::time_point;

inline Deadline deadline_in(Duration duration) { return std::chrono::steady_clock::now() + duration; }
inline bool passed(Deadline deadline) { return std::chrono::steady_clock::now() >= deadline; }

/// The time of day. Safe to call from any thread.
class Clock {
 public:
  virtual ~Clock() = default;
  [[nodiscard]] virtual Time now() const = 0;
};

const Clock& system_clock();

/// Microseconds since 1970, which is how every store holds a time.
inline std::int64_t to_micros(Time time) { return time.time_since_epoch().count(); }
inline Time from_micros(std::int64_t micros) { return Time(Duration(micros)); }

/// Which moment a date without a time of day stands for.
enum class BareDate : std::uint8_t { start_of_day, end_of_day };

/// Reads RFC 3339, also with a space for the `T`, without seconds, without an offset (UTC), or as a bare date.
Result<Time> parse_time(std::string_view text, BareDate bare_date);

/// RFC 3339 in UTC, with a fraction of a second only if the time has one.
std::string format_time(Time time);

/// RFC 3339 in UTC, rounded down to the second.
inline std::string format_second(Time time) { return format_time(std::chrono::floor<std::chrono::seconds>(time)); }

}  // namespace atajo
