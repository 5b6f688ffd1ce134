#pragma once

#include <functional>

#include "abuse/reports.h"
#include "abuse/reviews.h"
#include "api/route.h"
#include "links/link_json.h"

namespace atajo::api {

struct AbuseApi {
  const Lists& lists;
  const ListFiles& files;
  Blocks& blocks;
  Reviews& reviews;
  ReviewStore& store;
  Reports& reports;
  const LinkJson& json;

  /// "" for a user who is gone, or can't be looked up now.
  std::function<std::string(const std::string& user_id, Deadline)> user_name;
};

/// The blocklist, the review queue and reports.
void add_abuse_routes(Routes& routes, const AbuseApi& api);

}  // namespace atajo::api
