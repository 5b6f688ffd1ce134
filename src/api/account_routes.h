#pragma once

#include "api/route.h"

namespace atajo {
class AccountStore;
class Accounts;
class Sessions;
class Site;
}  // namespace atajo

namespace atajo::api {

struct AccountApi {
  Accounts& accounts;
  Sessions& sessions;
  AccountStore& store;
  const Site& site;
};

/// Set-up, sign-up, signing in and out, one's own password and keys, and the admins' routes for users.
void add_account_routes(Routes& routes, const AccountApi& api);

}  // namespace atajo::api
