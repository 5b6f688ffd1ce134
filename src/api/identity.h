#pragma once

#include <optional>

#include "accounts/accounts.h"
#include "api/route.h"
#include "links/claims.h"
#include "links/link_service.h"

namespace atajo::api {

/// Who sent the request. A key that is present must be valid: a wrong one is never taken for none.
Result<Caller> identify(const http::Request& request, Accounts& accounts, LinkService& links, Deadline deadline);

/// The call's Idempotency-Key, if it has one, bound to its path and to `body`.
Result<std::optional<IdempotencyKey>> idempotency_key(const Call& call, FunctionRef<std::string()> body);

}  // namespace atajo::api
