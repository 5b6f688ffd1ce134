#pragma once

#include "abuse/reports.h"
#include "api/route.h"

namespace atajo::api {

/// GET and POST /-/report: the form with which anyone reports a link. A refusal shows the form again, as it was typed.
void add_report_form_routes(Routes& routes, Reports& reports, const Site& site, Metrics& metrics);

}  // namespace atajo::api
