#pragma once

#include "api/route.h"

namespace atajo {
class Ledger;
}  // namespace atajo

namespace atajo::api {

/// Plans, usage, the audit log and deleting a user. The ledger must outlive the routes.
void add_ledger_routes(Routes& routes, Ledger& ledger);

}  // namespace atajo::api
