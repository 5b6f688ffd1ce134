#include "clicks/buckets.h"

#include <absl/time/civil_time.h>
#include <absl/time/time.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "base/text.h"
#include "clicks/retention.h"

namespace atajo {
namespace {

/// Abseil opens whatever path it is given, and has special names in lower case, such as "localtime".
bool looks_like_zone(std::string_view name) {
  constexpr std::size_t longest = 64;
  const auto plain = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-' || c == '+'; };
  return name.size() <= longest && std::ranges::all_of(split(name, '/'), [&](std::string_view part) {
           return !part.empty() && part[0] >= 'A' && part[0] <= 'Z' && std::ranges::all_of(part, plain);
         });
}

/// Abseil remembers every name that it was asked for, found or not, so strangers' guesses must not reach it.
bool has_zone_file(std::string_view name) {
  const char* folder = std::getenv("TZDIR");
  std::error_code error;
  return std::filesystem::is_regular_file(
      std::filesystem::path(folder != nullptr && *folder != '\0' ? folder : "/usr/share/zoneinfo") / name, error);
}

class Calendar {
 public:
  Calendar(std::string_view zone, Granularity granularity) : granularity_(granularity) {
    absl::LoadTimeZone(std::string(zone), &zone_);
  }

  [[nodiscard]] Time start_of(Time time) const {
    if (granularity_ == Granularity::minute) return round_down(time, 1min);
    if (granularity_ == Granularity::hour) return round_down(time + offset(time), 1h) - offset(time);
    return midnight(first_day(time));
  }

  /// The start of the bucket after the one that holds `time`.
  [[nodiscard]] Time next(Time time) const {
    if (granularity_ == Granularity::minute) return start_of(time) + 1min;
    if (granularity_ == Granularity::hour) return start_of(time) + 1h;
    // Clocks that go back across midnight show a date again after the next one has begun.
    absl::CivilDay day = following(first_day(time));
    while (midnight(day) <= time) day = following(day);
    return midnight(day);
  }

 private:
  static absl::Time instant(Time time) { return absl::FromUnixMicros(to_micros(time)); }

  [[nodiscard]] Duration offset(Time time) const { return std::chrono::seconds(zone_.At(instant(time)).offset); }

  /// Where clocks skip midnight, the moment that they jump.
  [[nodiscard]] Time midnight(absl::CivilDay day) const {
    return from_micros(absl::ToUnixMicros(absl::FromCivil(day, zone_)));
  }

  [[nodiscard]] absl::CivilDay first_day(Time time) const {
    const absl::CivilDay day = absl::ToCivilDay(instant(time), zone_);
    if (granularity_ == Granularity::week) return absl::PrevWeekday(day + 1, absl::Weekday::monday);
    return granularity_ == Granularity::month ? absl::CivilDay(absl::CivilMonth(day)) : day;
  }

  [[nodiscard]] absl::CivilDay following(absl::CivilDay first) const {
    if (granularity_ == Granularity::month) return absl::CivilMonth(first) + 1;
    return first + (granularity_ == Granularity::week ? 7 : 1);
  }

  absl::TimeZone zone_;
  Granularity granularity_;
};

}  // namespace

Result<void> check_zone(std::string_view zone) {
  absl::TimeZone loaded;
  if (zone == "UTC" ||
      (looks_like_zone(zone) && has_zone_file(zone) && absl::LoadTimeZone(std::string(zone), &loaded))) {
    return {};
  }
  return invalid("unknown_zone",
                 fmt::format("{} is not a time zone. Give an IANA name, such as Europe/Madrid or UTC.", quote(zone)));
}

std::optional<std::vector<Time>> bucket_starts(std::string_view zone, Granularity granularity, Time start, Time end,
                                               std::size_t limit) {
  const Calendar calendar(zone, granularity);
  std::vector<Time> starts;
  for (Time time = start; time < end; time = calendar.next(time)) {
    if (starts.size() == limit) return std::nullopt;
    starts.push_back(starts.empty() ? calendar.start_of(time) : time);
  }
  return starts;
}

}  // namespace atajo
