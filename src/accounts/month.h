#pragma once

#include <chrono>

#include "base/time.h"

namespace atajo {

/// A calendar month in UTC, by which usage is counted.
struct Month {
  Time start;

  static Month of(Time time) { return starting(calendar(time)); }

  /// The start of the next one.
  [[nodiscard]] Time end() const { return starting(calendar(start) + std::chrono::months(1)).start; }

  auto operator<=>(const Month&) const = default;

 private:
  static std::chrono::year_month calendar(Time time) {
    const std::chrono::year_month_day date(std::chrono::floor<std::chrono::days>(time));
    return date.year() / date.month();
  }
  static Month starting(std::chrono::year_month month) { return {.start = std::chrono::sys_days(month / 1)}; }
};

}  // namespace atajo
