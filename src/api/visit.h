#pragma once

#include <string>
#include <string_view>

#include "clicks/recorder.h"
#include "http/message.h"
#include "links/domains.h"
#include "links/resolver.h"

namespace atajo::api {

struct Asked {
  std::string_view code;
  bool preview = false;
};

/// The code is the path without its slash and escapes. It is in `buffer` if there were any.
Asked asked_by(const http::Request& request, const Domain& domain, std::string& buffer);

/// Whether the browser says that it is fetching ahead, before anyone has clicked.
bool is_prefetch(const http::Request& request);

/// What a request that was redirected says of its visitor. It borrows from both, and allocates nothing.
Visit visit_of(const http::Request& request, const Resolution& resolution, const TrustedProxies& proxies, Time now);

}  // namespace atajo::api
