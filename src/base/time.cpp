#include "base/time.h"

#include <absl/time/time.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace atajo {
namespace {

class SystemClock final : public Clock {
 public:
  [[nodiscard]] Time now() const override { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }
};

/// Abseil would also take "27-1-5" as a date in the year 27, and words such as "infinite-future".
bool starts_with_full_date(std::string_view text) {
  constexpr std::string_view shape = "0000-00-00";
  return std::ranges::equal(text.substr(0, shape.size()), shape,
                            [](char found, char wanted) { return wanted == '-' ? found == '-' : is_digit(found); });
}

}  // namespace

const Clock& system_clock() {
  static const SystemClock clock;
  return clock;
}

Result<Time> parse_time(std::string_view text, BareDate bare_date) {
  constexpr std::size_t date_size = 10;
  // A space in a format matches any white space, or none.
  constexpr std::array formats{"%Y-%m-%d%ET%H:%M:%E*S %Ez", "%Y-%m-%d%ET%H:%M:%E*S", "%Y-%m-%d%ET%H:%M %Ez",
                               "%Y-%m-%d%ET%H:%M"};
  constexpr Time first = std::chrono::sys_days(std::chrono::year(1000) / 1 / 1);
  constexpr Time past_last = std::chrono::sys_days(std::chrono::year(10000) / 1 / 1);

  std::string full(trim(text));
  if (starts_with_full_date(full) && !full.contains('\0')) {
    if (full.size() == date_size) full += bare_date == BareDate::end_of_day ? "T23:59:59" : "T00:00:00";
    if (full[date_size] == ' ') full[date_size] = 'T';
    for (const char* format : formats) {
      absl::Time parsed;
      if (!absl::ParseTime(format, full, &parsed, nullptr)) continue;
      const Time time = from_micros(absl::ToUnixMicros(parsed));
      if (time >= first && time < past_last) return time;
    }
  }
  return invalid("invalid_time", fmt::format("{} is not a valid date or time with the year first. Write it as "
                                             "2027-01-31T18:00:00Z or 2027-01-31.",
                                             quote(text)));
}

std::string format_time(Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E*SZ", absl::FromUnixMicros(to_micros(time)), absl::UTCTimeZone());
}

}  // namespace atajo
