#pragma once

#include <cstddef>
#include <memory>

#include "abuse/reputation/protocol.h"
#include "telemetry/metrics.h"

namespace atajo {

/// The most answers that remote_reputation() keeps.
inline constexpr std::size_t most_cached_answers = 100'000;

/// Judges URLs by asking a service, behind a cache and a breaker.
///
/// A request outlives the caller that gave up on it by a few seconds, so that a slow first handshake still leaves a
/// connection to reuse, and a late answer still fills the cache. After three calls in a row have waited in vain, one
/// call a second asks and the others get what the cache knows, until the service answers within the budget. A caller
/// with more time than the budget always asks.
std::unique_ptr<Reputation> remote_reputation(std::unique_ptr<ReputationProtocol> protocol,
                                              std::unique_ptr<HttpClient> client, const Clock& clock, Metrics& metrics);

}  // namespace atajo
