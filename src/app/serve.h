#pragma once

#include "app/settings.h"

namespace atajo {

/// Runs the roles that the settings name until SIGTERM or SIGINT, then drains. Call it before starting any thread.
/// `notice` is printed once it is serving.
Result<int> serve(const Settings& settings, std::string_view notice = {});

/// Keeps the signals that serve() waits for from ending the process. Threads may be started after this.
void hold_signals();

}  // namespace atajo
