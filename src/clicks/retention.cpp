#include "clicks/retention.h"

#include <fmt/core.h>

#include "base/quantity.h"

namespace atajo {

Duration Horizons::width_at(Time time) const {
  for (std::size_t tier = 0; tier < since.size(); ++tier) {
    if (time >= since[tier]) return tier_widths[tier];
  }
  return tier_widths.back();
}

Result<void> Retention::check() const {
  const std::array<std::pair<std::string_view, std::optional<Duration>>, tier_widths.size()> tiers{
      {{"minutes", minutes}, {"quarter_hours", quarter_hours}, {"hours", hours}, {"days", days}}};
  Duration least = 24h;
  for (const auto& [name, kept] : tiers) {
    if (kept && *kept < least) {
      return invalid(
          "invalid_retention",
          fmt::format("The {} of clicks are kept for {}. Keep each tier for at least a day, and for at least "
                      "as long as the finer ones.",
                      name, format_duration(*kept)),
          name);
    }
    least = kept.value_or(Duration::max());
  }
  return {};
}

Horizons Retention::at(Time now) const {
  const auto since = [now](std::optional<Duration> kept) { return kept ? round_down(now - *kept, 24h) : Time::min(); };
  return {{since(minutes), since(quarter_hours), since(hours), since(days)}};
}

}  // namespace atajo
