#include "abuse/reputation/reputation.h"

#include <fmt/core.h>

namespace atajo {

std::string advisory(const Threat& threat) {
  constexpr std::array<std::string_view, threat_type_names.size()> risks{
      "may be a deceptive site", "may spread malware", "may spread unwanted software", "may spread harmful apps"};
  return fmt::format("This destination {} (Advisory provided by Google: {}).",
                     risks.at(std::to_underlying(threat.type)), advisory_url(threat.provider));
}

}  // namespace atajo
