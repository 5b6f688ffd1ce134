#pragma once

#include <string_view>

#include "visitors/agent.h"

namespace atajo {

/// Reads a User-Agent of at most max_agent_size with isbot's and uap-core's patterns as well as our own rules. Each set
/// is compiled when an agent first needs it, and kept. Safe to call from any thread.
Agent read_with_patterns(std::string_view user_agent);

}  // namespace atajo
