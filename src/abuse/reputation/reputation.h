#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/time.h"

namespace atajo {

/// Why a reputation service lists a URL, and which service does. The numbers may be stored.
struct Threat {
  enum class Type : std::uint8_t { social_engineering = 0, malware = 1, unwanted_software = 2, harmful_app = 3 };
  enum class Provider : std::uint8_t { safe_browsing = 0, web_risk = 1 };

  Type type = Type::social_engineering;
  Provider provider = Provider::safe_browsing;

  bool operator==(const Threat&) const = default;
};

inline constexpr std::array<std::string_view, 4> threat_type_names{"social_engineering", "malware", "unwanted_software",
                                                                   "harmful_app"};
inline constexpr std::array<std::string_view, 2> provider_names{"safe_browsing", "web_risk"};

inline std::string_view name_of(Threat::Type type) { return threat_type_names.at(std::to_underlying(type)); }
inline std::string_view name_of(Threat::Provider provider) { return provider_names.at(std::to_underlying(provider)); }

/// The page that the line "Advisory provided by Google" must link to.
constexpr std::string_view advisory_url(Threat::Provider provider) {
  return provider == Threat::Provider::safe_browsing ? "https://developers.google.com/safe-browsing/v4/advisory"
                                                     : "https://cloud.google.com/web-risk/docs/advisory";
}

/// One sentence for whoever sent the URL, with the hedge and the attribution that Google's terms require.
std::string advisory(const Threat& threat);

/// What a reputation service says of one URL.
struct Standing {
  enum class Kind : std::uint8_t {
    unknown,  ///< The service failed or was too slow: ask again later.
    safe,
    threat,
  };

  Kind kind = Kind::unknown;
  Threat threat;  ///< Only for Kind::threat.

  bool operator==(const Standing&) const = default;
};

/// An outside service that knows of dangerous URLs. Safe to call from any thread.
class Reputation {
 public:
  /// How long a creation may wait for it.
  static constexpr Duration budget = 300ms;

  virtual ~Reputation() = default;

  /// One standing for each URL, in order, by `deadline` at the latest. It counts and logs its own failures. What was
  /// learnt in time is kept, so a batch too large for one deadline comes back partly unknown, and the rest is cached.
  /// While the service keeps failing it is mostly not asked, and the answer comes at once.
  [[nodiscard]] virtual std::vector<Standing> judge(std::span<const std::string_view> urls, Deadline deadline) = 0;
};

}  // namespace atajo
