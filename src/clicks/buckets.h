#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace atajo {

enum class Granularity : std::uint8_t { minute, hour, day, week, month };

inline constexpr std::array<std::string_view, 5> granularity_names{"minute", "hour", "day", "week", "month"};

/// Refuses anything but the name of an IANA zone that this machine knows.
Result<void> check_zone(std::string_view zone);

/// When each bucket that overlaps the range begins, by the clocks of `zone`, which has passed check_zone(). Weeks begin
/// on Monday. Nothing, if there are more than `limit`.
std::optional<std::vector<Time>> bucket_starts(std::string_view zone, Granularity granularity, Time start, Time end,
                                               std::size_t limit);

}  // namespace atajo
