#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "base/result.h"
#include "base/time.h"

namespace atajo {

/// How finely the times of clicks are known, by tier. Each starts at midnight UTC.
inline constexpr std::array<Duration, 4> tier_widths{1min, 15min, 1h, 24h};

/// The start of the bucket of that width, counting from 1970, in which `time` falls.
inline Time round_down(Time time, Duration width) {
  const Duration rest = time.time_since_epoch() % width;
  return time - (rest < Duration::zero() ? rest + width : rest);
}

/// What is kept at one moment.
struct Horizons {
  /// From when on each tier is kept: a midnight UTC, or Time::min() for ever. None is after the one before it.
  std::array<Time, tier_widths.size()> since;

  /// The width of the finest tier that is kept at `time`; a day, if none is.
  [[nodiscard]] Duration width_at(Time time) const;

  /// Rounds down to the finest tier that is kept there.
  [[nodiscard]] Time round(Time time) const { return round_down(time, width_at(time)); }
};

/// For how long each tier is kept; nothing means for ever. A link's totals outlive them all.
struct Retention {
  std::optional<Duration> minutes = 7 * 24h;
  std::optional<Duration> quarter_hours = 400 * 24h;
  std::optional<Duration> hours = 1830 * 24h;
  std::optional<Duration> days;

  /// Refuses a tier that is kept for less than a day, or for less than a finer one.
  [[nodiscard]] Result<void> check() const;

  [[nodiscard]] Horizons at(Time now) const;
};

}  // namespace atajo
