#pragma once

#include "api/scan_guard.h"
#include "clicks/recorder.h"
#include "http/handler.h"
#include "links/resolver.h"

namespace atajo::api {

/// Answers visitors: from memory on the event loop, or else from the store on a pool that API calls can't fill.
class Redirects {
 public:
  Redirects(Resolver& resolver, ClickRecorder& clicks, const TrustedProxies& proxies, const Limits& limits,
            Pool& misses, const Clock& clock, Metrics& metrics);

  void handle(const http::Request& request, http::Exchange& exchange);

 private:
  /// A page, and the count of the times it was sent.
  struct Page {
    http::Response response;
    Counter& sent;

    [[nodiscard]] const http::Response& send() const {
      sent.add();
      return response;
    }
  };

  void handle_miss(const http::Request& request, http::Exchange& exchange);
  http::Response resolve_slowly(const http::Request& request, Deadline deadline);

  /// Null when the visitor is to be redirected.
  [[nodiscard]] const Page* page_for(const Resolution& resolution) const;

  void count(const http::Request& request, const Resolution& resolution, Time now);

  Resolver& resolver_;
  ClickRecorder& clicks_;
  const TrustedProxies& proxies_;
  const ScanGuard scans_;
  Pool& misses_;
  const Clock& clock_;
  Counter& redirected_;
  const Page not_found_;
  const Page forbidden_;
  const Page limited_;
  const Page unavailable_;
};

}  // namespace atajo::api
