#include "api/redirects.h"

#include "api/replies.h"
#include "api/visit.h"
#include "base/text.h"

namespace atajo::api {
namespace {

constexpr Duration miss_budget = 2s;

/// A redirect that a browser or a proxy remembers is a click never counted, and an edit never seen.
constexpr http::Header no_store{.name = "Cache-Control", .value = "private, no-store"};

Counter& outcome_counter(Metrics& metrics, const std::string& outcome) {
  return metrics.counter("atajo_redirects_total", "Requests for a short link, by their answer.",
                         {{"outcome", outcome}});
}

/// The path without its slash and escapes. It is in `buffer` if there were any.
std::string_view asked_code(const http::Request& request, std::string& buffer) {
  const std::string_view path = request.path.substr(1);
  if (!path.contains('%')) return path;
  buffer.clear();
  percent_decode(path, buffer);
  return buffer;
}

}  // namespace

Redirects::Redirects(Resolver& resolver, ClickRecorder& clicks, const TrustedProxies& proxies, const Limits& limits,
                     Pool& misses, const Clock& clock, Metrics& metrics)
    : resolver_(resolver),
      clicks_(clicks),
      proxies_(proxies),
      scans_(limits, proxies),
      misses_(misses),
      clock_(clock),
      redirected_(outcome_counter(metrics, "redirected")),
      not_found_{.response = page_reply(404, "Link not found",
                                        "<p>This link doesn't exist, or it has expired. Check that you have the whole "
                                        "address: capital letters matter.</p>"),
                 .sent = outcome_counter(metrics, "not_found")},
      forbidden_{.response = page_reply(403, "Link disabled",
                                        "<p>This link is blocked or under review, because it may be unsafe.</p>"),
                 .sent = outcome_counter(metrics, "forbidden")},
      limited_{.response = page_reply(429, "Too many attempts",
                                      "<p>Too many unknown links were asked for. Please wait a minute.</p>"),
               .sent = outcome_counter(metrics, "limited")},
      unavailable_{.response = page_reply(503, "Back in a moment",
                                          "<p>This link can't be looked up right now. Please try again shortly.</p>"),
                   .sent = outcome_counter(metrics, "unavailable")} {}

void Redirects::handle(const http::Request& request, http::Exchange& exchange) {
  static thread_local Resolution resolution;
  static thread_local std::string buffer;
  const Time now = clock_.now();
  if (request.method != "GET" && request.method != "HEAD") {
    exchange.reply(method_not_allowed("GET, HEAD"));
  } else if (!resolver_.resolve_from_memory("", asked_code(request, buffer), now, resolution)) {
    handle_miss(request, exchange);
  } else if (const Page* page = page_for(resolution)) {
    exchange.reply(page->send());
  } else {
    count(request, resolution, now);
    const Target& target = resolution.target;
    exchange.reply(target.redirect_status, {{.name = "Location", .value = target.destination}, no_store}, "");
  }
}

void Redirects::handle_miss(const http::Request& request, http::Exchange& exchange) {
  if (const std::optional<Allowance> spent = scans_.refusal(request)) {
    http::Response response = limited_.send();
    describe_limit(*spent, response);
    exchange.reply(response);
    return;
  }
  exchange.defer(misses_, miss_budget,
                 [this](const http::Request& copy, Deadline deadline) { return resolve_slowly(copy, deadline); });
}

http::Response Redirects::resolve_slowly(const http::Request& request, Deadline deadline) {
  Resolution resolution;
  std::string buffer;
  if (!resolver_.resolve("", asked_code(request, buffer), deadline, resolution)) return unavailable_.send();
  if (!resolution.found) scans_.note_unknown_code(request);
  if (const Page* page = page_for(resolution)) return page->send();
  count(request, resolution, clock_.now());
  return {.status = resolution.target.redirect_status,
          .headers = {{"Location", resolution.target.destination},
                      {std::string(no_store.name), std::string(no_store.value)}}};
}

void Redirects::count(const http::Request& request, const Resolution& resolution, Time now) {
  redirected_.add();
  if (request.method == "GET") clicks_.capture(visit_of(request, resolution, proxies_, now));
}

const Redirects::Page* Redirects::page_for(const Resolution& resolution) const {
  if (!resolution.found) return &not_found_;
  const Status status = resolution.target.status;
  if (status == Status::active) return nullptr;
  return status == Status::held || status == Status::blocked ? &forbidden_ : &not_found_;
}

}  // namespace atajo::api
