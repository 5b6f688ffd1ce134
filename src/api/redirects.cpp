#include "api/redirects.h"

#include <fmt/core.h>

#include "api/pages/preview.h"
#include "api/replies.h"
#include "api/visit.h"
#include "base/text.h"
#include "links/forwarding.h"
#include "telemetry/trace.h"

namespace atajo::api {
namespace {

constexpr Duration miss_budget = 2s;
constexpr Duration gate_budget = 5s;

/// A redirect that a browser or a proxy remembers is a click never counted, and an edit never seen.
constexpr http::Header no_store{.name = "Cache-Control", .value = "private, no-store"};

/// Takes an answer as an exchange does, for work on a pool to return.
struct KeptReply {
  void reply(unsigned status, std::initializer_list<http::Header> headers, std::string_view body) {
    response = {.status = status, .body = std::string(body)};
    for (const auto& [name, value] : headers) response.headers.emplace_back(name, value);
  }
  void reply(const http::Response& whole) { response = whole; }

  http::Response response;
};

/// Those that let an edge keep a redirect. Reusing one keeps its strings' memory.
struct EdgeHeaders {
  void set(const Resolution& link, EdgePolicy::Stay stay) {
    const auto [fresh, stale] = std::pair(stay.fresh.count(), stay.stale.count());
    shared.clear();
    fmt::format_to(std::back_inserter(shared), "public, max-age=0, s-maxage={}, stale-if-error={}", fresh, stale);
    // Cloudflare takes s-maxage to forbid a stale answer, and prefers this header.
    cdn.clear();
    fmt::format_to(std::back_inserter(cdn), "max-age={}, stale-if-error={}", fresh, stale);
    tags.assign(every_link_tag) += ',';
    append_link_tag(link.domain, link.code, tags);
  }

  std::string shared;
  std::string cdn;
  std::string tags;
};

Counter& outcome_counter(Metrics& metrics, const std::string& outcome) {
  return metrics.counter("atajo_redirects_total", "Requests for a short link, by their answer.",
                         {{"outcome", outcome}});
}

}  // namespace

/// A request, and what was found for it.
struct Redirects::Arrival {
  const http::Request& request;
  const Domain& domain;
  std::string_view asked;
  const Resolution& link;
  Time now;
  bool posted;
  bool preview;
  std::optional<Deadline> deadline;  ///< The fast lane has none, since it never waits.
};

Redirects::Redirects(const Parts& parts, Metrics& metrics)
    : resolver_(parts.resolver),
      site_(parts.site),
      gate_(parts.gate),
      clicks_(parts.clicks),
      unknown_(parts.unknown),
      router_(parts.countries, parts.agents, parts.secret),
      proxies_(parts.proxies),
      scans_(parts.limits, parts.proxies),
      edge_(parts.edge),
      misses_(parts.misses),
      clock_(parts.clock),
      redirected_(outcome_counter(metrics, "redirected")),
      previewed_(outcome_counter(metrics, "previewed")),
      guarded_(outcome_counter(metrics, "guarded")),
      not_found_(outcome_counter(metrics, "not_found")),
      forbidden_(outcome_counter(metrics, "forbidden")),
      limited_(outcome_counter(metrics, "limited")),
      unavailable_(outcome_counter(metrics, "unavailable")) {}

template <typename Out>
Redirects::Outcome Redirects::answer(const Arrival& arrival, Out& out) {
  const Resolution& link = arrival.link;
  const Target& target = link.target;
  if (arrival.posted && !(link.found && target.is_guarded())) {
    out.reply(method_not_allowed("GET, HEAD"));
  } else if (!link.found) {
    // As it was last looked up, if it could be a code at all: a link of that name would catch all its spellings.
    if (!arrival.asked.empty()) unknown_.note(link.domain, link.code.empty() ? arrival.asked : link.code, arrival.now);
    turn_away(arrival, out);
  } else if (target.is_open(arrival.now)) {
    return target.is_guarded() ? pass_gate(arrival, out) : lead_on(arrival, out);
  } else if (target.status == Status::held || target.status == Status::blocked) {
    forbidden_.add();
    out.reply((target.status == Status::held ? notices_.held : notices_.blocked(target.bar)).to(arrival.request));
  } else {
    return fall_back(arrival, out);
  }
  return Outcome::answered;
}

template <typename Out>
Redirects::Outcome Redirects::pass_gate(const Arrival& arrival, Out& out) {
  if (!arrival.deadline) return Outcome::for_gate;
  const Target& target = arrival.link.target;
  const Result<Gate::Answer> verdict =
      gate_.admit(arrival.request, arrival.link.key(), *target.behaviour, arrival.preview, *arrival.deadline);
  if (!verdict) {
    trace::note_cause(verdict.error());
    unavailable_.add();
    out.reply(notices_.unavailable.to(arrival.request));
    return Outcome::answered;
  }
  if (verdict->kind == Gate::Answer::Kind::page) {
    guarded_.add();
    out.reply(verdict->page);
    return Outcome::answered;
  }
  // The gate may have taken seconds.
  Arrival later = arrival;
  later.now = clock_.now();
  const bool open = verdict->kind == Gate::Answer::Kind::through && later.now < target.expires_at;
  return open ? lead_on(later, out) : fall_back(later, out);
}

template <typename Out>
Redirects::Outcome Redirects::lead_on(const Arrival& arrival, Out& out) {
  if (arrival.preview && !arrival.deadline) return Outcome::for_misses;
  const Target& target = arrival.link.target;
  Visit visit = visit_of(arrival.request, arrival.link, proxies_, arrival.now);
  std::string_view url = target.destination;
  if (target.behaviour && !target.behaviour->rules.empty()) {
    const auto rule = router_.rule_for(arrival.request, target.behaviour->rules, visit, arrival.deadline.has_value());
    if (!rule) return Outcome::for_misses;
    if (*rule != nullptr) {
      url = (*rule)->to.url;
      visit.rule = (*rule)->to.number;
    }
  }
  const auto stay = edge_.lifetime > 0s ? edge_.stay_of(target, arrival.now) : std::nullopt;
  send_to(arrival, visit, url, target.redirect_status, stay, out);
  return Outcome::answered;
}

template <typename Out>
Redirects::Outcome Redirects::fall_back(const Arrival& arrival, Out& out) {
  const Target& target = arrival.link.target;
  const Outlet* fallback = target.fallback();
  // A fallback such as "sold out" would mislead those who only come too early.
  if (fallback == nullptr || (!target.behaviour->paused && arrival.now < target.behaviour->starts_at)) {
    turn_away(arrival, out);
    return Outcome::answered;
  }
  if (arrival.preview && !arrival.deadline) return Outcome::for_misses;
  Visit visit = visit_of(arrival.request, arrival.link, proxies_, arrival.now);
  visit.rule = fallback->number;
  // Never a permanent redirect, since the link may open again.
  send_to(arrival, visit, fallback->url, Link::usual_redirect, std::nullopt, out);
  return Outcome::answered;
}

template <typename Out>
void Redirects::turn_away(const Arrival& arrival, Out& out) {
  not_found_.add();
  const Domain& domain = arrival.domain;
  // Whoever asks for a preview wants to be sent nowhere.
  if (domain.not_found_url.empty() || domain.removed || arrival.preview) {
    out.reply(notices_.not_found.to(arrival.request));
  } else {
    out.reply(arrival.posted ? 303 : 302, {{.name = "Location", .value = domain.not_found_url}, no_store}, "");
  }
}

template <typename Out>
void Redirects::send_to(const Arrival& arrival, const Visit& visit, std::string_view url, unsigned status,
                        std::optional<EdgePolicy::Stay> stay, Out& out) {
  const http::Request& request = arrival.request;
  const Resolution& link = arrival.link;
  const bool forwards = link.target.behaviour && link.target.behaviour->forward_query;
  if (forwards) {
    static thread_local std::string merged;
    url = with_query(url, request.query, merged);
  }
  if (arrival.preview) {
    previewed_.add();
    const std::string reported =
        link.domain.empty() ? link.code : site_.domains()->base_of(link.domain) + percent_encoded(link.code, "/");
    out.reply(preview_reply(request,
                            {.code = link.code, .reported = reported, .destination = url, .forwards_query = forwards}));
    return;
  }

  const trace::Span span("reply");
  redirected_.add();
  // A visitor who sends the header gains nothing that HEAD doesn't give.
  const bool edge_counts = stay && request.find("Atajo-Edge") != nullptr;
  if (request.method != "HEAD" && !edge_counts) clicks_.capture(visit);
  const http::Header location{.name = "Location", .value = url};
  if (!stay) {
    // After a 307 or a 308, the browser would post the password to the destination.
    out.reply(arrival.posted ? 303 : status, {location, no_store}, "");
    return;
  }
  static thread_local EdgeHeaders kept;
  kept.set(link, *stay);
  out.reply(status,
            {location,
             {.name = "Cache-Control", .value = kept.shared},
             {.name = "CDN-Cache-Control", .value = kept.cdn},
             {.name = "Cache-Tag", .value = kept.tags}},
            "");
}

void Redirects::foresee(std::span<const http::Glimpse> requests) const {
  static thread_local std::vector<LinkCache::Wanted> wanted;
  wanted.clear();
  const Domains& domains = site_.domains_here();
  for (const auto& [path, host] : requests) {
    const Domain& domain = domains.has_others() ? domains.at_host(host) : domains.usual();
    wanted.push_back({.domain = domain.name, .code = path.substr(1)});
  }
  resolver_.prefetch(wanted);
}

void Redirects::handle(const http::Request& request, http::Exchange& exchange) {
  static thread_local Resolution resolution;
  static thread_local std::string buffer;
  const bool posted = request.method == "POST";
  if (request.method != "GET" && request.method != "HEAD" && !posted) {
    exchange.reply(method_not_allowed("GET, HEAD"));
    return;
  }
  const Time now = clock_.now();
  const Domain& domain = site_.domains_here().of(request);
  const Asked asked = asked_by(request, domain, buffer);
  if (!resolver_.resolve_from_memory(domain.name, asked.code, now, resolution)) {
    handle_miss(request, resolution, exchange);
    return;
  }
  const Arrival arrival{.request = request,
                        .domain = domain,
                        .asked = asked.code,
                        .link = resolution,
                        .now = now,
                        .posted = posted,
                        .preview = asked.preview};
  if (const Outcome outcome = answer(arrival, exchange); outcome != Outcome::answered) defer(outcome, exchange);
}

void Redirects::handle_miss(const http::Request& request, const Resolution& resolution, http::Exchange& exchange) {
  if (const std::optional<Allowance> spent = scans_.refusal(request)) {
    limited_.add();
    http::Response response = notices_.limited.to(request);
    describe_limit(spent->outcome(), response);
    exchange.reply(response);
  } else if (request.method == "POST") {
    defer(Outcome::for_gate, exchange);
  } else {
    resolver_.expect(resolution.domain, resolution.code);
    defer(Outcome::for_misses, exchange);
  }
}

void Redirects::defer(Outcome whither, http::Exchange& exchange) {
  const bool gated = whither == Outcome::for_gate;
  exchange.defer(gated ? gate_.pool() : misses_, gated ? gate_budget : miss_budget,
                 [this](const http::Request& copy, Deadline deadline) { return answer_slowly(copy, deadline); });
}

http::Response Redirects::answer_slowly(const http::Request& request, Deadline deadline) {
  Resolution resolution;
  std::string buffer;
  const std::shared_ptr<const Domains> domains = site_.domains();
  const Domain& domain = domains->of(request);
  const Asked asked = asked_by(request, domain, buffer);
  if (const Result<void> resolved = resolver_.resolve(domain.name, asked.code, deadline, resolution); !resolved) {
    trace::note_cause(resolved.error());
    unavailable_.add();
    return notices_.unavailable.to(request);
  }
  if (!resolution.found) scans_.note_unknown_code(request);
  KeptReply kept;
  answer({.request = request,
          .domain = domain,
          .asked = asked.code,
          .link = resolution,
          .now = clock_.now(),
          .posted = request.method == "POST",
          .preview = asked.preview,
          .deadline = deadline},
         kept);
  return std::move(kept.response);
}

}  // namespace atajo::api
