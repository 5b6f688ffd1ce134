#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "base/time.h"
#include "telemetry/metrics.h"

namespace atajo {

/// The numbers may be stored: only add to the end.
enum class Device : std::uint8_t { unknown, desktop, mobile, tablet, tv, other, bot };

std::string_view device_name(Device device);
std::optional<Device> parse_device(std::string_view name);

/// What a User-Agent says of a visitor. The names are literals from a fixed list, never the visitor's text, so they
/// last for ever. A bot's browser and system are `unknown`: the ones that it cites are a disguise.
struct Agent {
  Device device = Device::unknown;
  std::string_view browser = "unknown";
  std::string_view os = "unknown";

  [[nodiscard]] bool bot() const { return device == Device::bot; }

  bool operator==(const Agent&) const = default;
};

/// Every bot, and every prefetch whatever its User-Agent.
inline constexpr Agent bot_agent{.device = Device::bot};

/// Only this many bytes of a User-Agent are read, so there is no need to keep more.
inline constexpr std::size_t max_agent_size = 512;

/// Whether this header says that the browser is fetching ahead, before anyone has clicked: Purpose, Sec-Purpose,
/// X-Purpose or X-Moz. Fit for calling on every header on the fast lane.
bool announces_prefetch(std::string_view name, std::string_view value);

/// Reads User-Agents, with a cache in front of the pattern sets. Safe to call from any thread, but not for the fast
/// lane. Making one is cheap: the first agent that needs the patterns waits while they are compiled.
class AgentReader {
 public:
  struct Limits {
    std::size_t cached_agents = 65'536;

    /// The CPU time that read() may spend on patterns each second, and how much of it can be saved up.
    Duration time_per_second = 100ms;
    Duration saved_time = 3s;
  };

  explicit AgentReader(Metrics& metrics);
  AgentReader(Metrics& metrics, const Limits& limits);
  ~AgentReader();

  /// For live traffic. While new agents come faster than the limits allow, they are read by a few quick rules alone,
  /// and counted. An empty agent is a bot.
  [[nodiscard]] Agent read(std::string_view user_agent);

  /// For a caller that can wait, such as an import: always uses the patterns, and takes none of read()'s time.
  [[nodiscard]] Agent read_thoroughly(std::string_view user_agent);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace atajo
