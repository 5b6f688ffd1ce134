#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/time.h"

namespace atajo {

/// The most that the classifier may do.
enum class ClassifierPower : std::uint8_t { hold, flag, off };

struct AbuseSettings {
  std::vector<std::string> blocklists;
  std::vector<std::string> allowlists;
  ClassifierPower classifier = ClassifierPower::hold;
  Duration rescreen_interval{};
};

}  // namespace atajo
