#pragma once

#include "api/link_routes.h"

namespace atajo {
class AccountStore;
class Analytics;
class Catalogue;
}  // namespace atajo

namespace atajo::api {

/// What the lists of links and of tags call. It all must outlive them.
struct ListApi {
  LinkApi each;  ///< What a call for one link uses.
  Catalogue& catalogue;
  const Analytics& analytics;
  AccountStore& accounts;
};

void add_list_routes(Routes& routes, const ListApi& api);

}  // namespace atajo::api
