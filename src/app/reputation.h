#pragma once

#include <memory>

#include "abuse/reputation/reputation.h"
#include "app/settings.h"
#include "telemetry/metrics.h"

namespace atajo {

/// The reputation service that the settings give a key for, or null if they give none. It starts a thread.
Result<std::unique_ptr<Reputation>> open_reputation(const Settings& settings, Metrics& metrics);

}  // namespace atajo
