#include "api/redirects.h"

#include "api/pages/preview.h"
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

struct Asked {
  std::string_view code;
  bool preview = false;
};

/// The code is the path without its slash and escapes. It is in `buffer` if there were any.
Asked asked_by(const http::Request& request, std::string& buffer) {
  std::string_view path = request.path.substr(1);
  if (path.contains('%')) {
    buffer.clear();
    percent_decode(path, buffer);
    path = buffer;
  }
  // No code holds a plus or ends in punctuation, which a sentence may leave after the plus too.
  const std::string_view bare = path.substr(0, path.find_last_not_of("/.,;:!)") + 1);
  if (!bare.ends_with('+')) return {.code = path};
  return {.code = bare.substr(0, bare.size() - 1), .preview = true};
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
      previewed_(outcome_counter(metrics, "previewed")),
      not_found_(outcome_counter(metrics, "not_found")),
      forbidden_(outcome_counter(metrics, "forbidden")),
      limited_(outcome_counter(metrics, "limited")),
      unavailable_(outcome_counter(metrics, "unavailable")) {}

void Redirects::handle(const http::Request& request, http::Exchange& exchange) {
  static thread_local Resolution resolution;
  static thread_local std::string buffer;
  const Time now = clock_.now();
  const Asked asked = asked_by(request, buffer);
  if (request.method != "GET" && request.method != "HEAD") {
    exchange.reply(method_not_allowed("GET, HEAD"));
  } else if (!resolver_.resolve_from_memory("", asked.code, now, resolution)) {
    handle_miss(request, exchange);
  } else if (const Notice* notice = notice_for(resolution)) {
    exchange.reply(notice->to(request));
  } else if (asked.preview) {
    defer(exchange);
  } else {
    count(request, resolution, now);
    const Target& target = resolution.target;
    exchange.reply(target.redirect_status, {{.name = "Location", .value = target.destination}, no_store}, "");
  }
}

void Redirects::handle_miss(const http::Request& request, http::Exchange& exchange) {
  if (const std::optional<Allowance> spent = scans_.refusal(request)) {
    limited_.add();
    http::Response response = notices_.limited.to(request);
    describe_limit(*spent, response);
    exchange.reply(response);
    return;
  }
  defer(exchange);
}

void Redirects::defer(http::Exchange& exchange) {
  exchange.defer(misses_, miss_budget,
                 [this](const http::Request& copy, Deadline deadline) { return resolve_slowly(copy, deadline); });
}

http::Response Redirects::resolve_slowly(const http::Request& request, Deadline deadline) {
  Resolution resolution;
  std::string buffer;
  const Asked asked = asked_by(request, buffer);
  if (!resolver_.resolve("", asked.code, deadline, resolution)) {
    unavailable_.add();
    return notices_.unavailable.to(request);
  }
  if (!resolution.found) scans_.note_unknown_code(request);
  if (const Notice* notice = notice_for(resolution)) return notice->to(request);
  if (asked.preview) {
    previewed_.add();
    return preview_reply(request, resolution.code, resolution.target.destination);
  }
  count(request, resolution, clock_.now());
  return {.status = resolution.target.redirect_status,
          .headers = {{"Location", resolution.target.destination},
                      {std::string(no_store.name), std::string(no_store.value)}}};
}

void Redirects::count(const http::Request& request, const Resolution& resolution, Time now) {
  redirected_.add();
  if (request.method == "GET") clicks_.capture(visit_of(request, resolution, proxies_, now));
}

const Notice* Redirects::notice_for(const Resolution& resolution) {
  const Status status = resolution.found ? resolution.target.status : Status::deleted;
  if (status == Status::active) return nullptr;
  if (status == Status::held || status == Status::blocked) {
    forbidden_.add();
    return status == Status::held ? &notices_.held : &notices_.blocked(resolution.target.bar);
  }
  not_found_.add();
  return &notices_.not_found;
}

}  // namespace atajo::api
