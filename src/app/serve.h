#pragma once

#include "app/settings.h"

namespace atajo {

/// Runs the roles that the settings name until SIGTERM or SIGINT, then drains. Call it before starting any thread.
Result<int> serve(const Settings& settings);

}  // namespace atajo
