#pragma once

#include "api/route.h"

namespace atajo::api {

/// `/`, the pages under /-/app/, their files under /-/assets/, and /favicon.ico. `example` is a command that shortens a
/// link, for readers without JavaScript; it goes into the page as it is, so it must hold no `<`.
void add_dashboard_routes(Routes& routes, const std::string& example);

}  // namespace atajo::api
