#include "api/gateway.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "api/query.h"
#include "api/replies.h"
#include "base/text.h"
#include "links/code.h"

namespace atajo::api {
namespace {

/// What stands for the first placeholder, or "" where the pattern has none. Nothing if the path doesn't match.
std::optional<std::string_view> match(std::string_view pattern, std::string_view path) {
  if (pattern.ends_with("/{part}")) {
    const std::size_t last = path.rfind('/');
    if (last == std::string_view::npos || last + 1 == path.size()) return std::nullopt;
    return match(pattern.substr(0, pattern.rfind('/')), path.substr(0, last));
  }
  const std::size_t at = pattern.find('{');
  if (at == std::string_view::npos) return path == pattern ? std::optional<std::string_view>("") : std::nullopt;
  const std::string_view after = pattern.substr(pattern.find('}') + 1);
  if (path.size() <= at + after.size() || !path.starts_with(pattern.substr(0, at)) || !path.ends_with(after)) {
    return std::nullopt;
  }
  const std::string_view part = path.substr(at, path.size() - at - after.size());
  if (part.contains('/') && !pattern.contains("{path}")) return std::nullopt;
  return part;
}

/// Moves the pairs of that name out of a query string, into one of their own.
std::string take_parameter(std::string& query, std::string_view name) {
  std::vector<std::string_view> taken;
  std::vector<std::string_view> kept;
  for (const std::string_view pair : split(query, '&')) {
    if (!pair.empty()) (pair.substr(0, pair.find('=')) == name ? taken : kept).push_back(pair);
  }
  if (taken.empty()) return "";
  std::string pairs = fmt::format("{}", fmt::join(taken, "&"));
  query = fmt::format("{}", fmt::join(kept, "&"));
  return pairs;
}

/// Some calls ignore unknown parameters, and one that misspelt this would reach the default domain's link of that code.
Result<void> needs_domain_spelt_right(std::string_view query) {
  for (const std::string_view pair : split(query, '&')) {
    const std::string_view name = pair.substr(0, pair.find('='));
    if (edit_distance(ascii_lower(name), "domain") > 2) continue;
    return invalid("invalid_parameter",
                   fmt::format("{} is not a parameter of this call. Did you mean 'domain'?", quote(name)),
                   printable(name));
  }
  return {};
}

Failure lacks(Scope scope) {
  if (scope == Scope::admin || scope == Scope::clicks_write) {
    return fail(
        Error::Kind::forbidden, "admin_only",
        fmt::format("This needs an admin's key with the scope {}. `atajo key create --user NAME --admin` makes one.",
                    name_of(scope)));
  }
  return fail(Error::Kind::forbidden, "missing_scope",
              scope == Scope::account
                  ? "A key can't manage keys or passwords. Sign in, or ask an admin."
                  : fmt::format("This key lacks the scope {}. Use one that has it.", name_of(scope)));
}

Result<void> authorise(const Route& route, const Caller& caller) {
  if (!caller.account && !route.strangers) TRY(caller.needs_account());
  return route.scope ? needs_scope(caller, *route.scope) : Result<void>();
}

/// Keeps headers for a reply whose head is yet to be decided, as an import's or an export's is.
class OwedHeaders final : public http::Sequel {
 public:
  explicit OwedHeaders(http::Response first) : Sequel(first.sequel->pool()), first_(std::move(first)) {}

  http::Response step(std::string_view piece) override {
    http::Response response = first_.sequel->step(piece);
    if (response.status == undecided) {
      first_.sequel = std::exchange(response.sequel, shared_from_this());
    } else {
      for (auto& owed : std::exchange(first_.headers, {})) {
        const auto same = [&](const auto& header) { return header.first == owed.first; };
        if (std::ranges::none_of(response.headers, same)) response.headers.push_back(std::move(owed));
      }
    }
    return response;
  }

 private:
  http::Response first_;
};

}  // namespace

Result<void> needs_scope(const Caller& caller, Scope scope) {
  if (!caller.account || caller.account->scopes.allow(scope)) return {};
  if (scope == Scope::links_write && caller.account->role == TeamRole::viewer) {
    return fail(Error::Kind::forbidden, "read_only",
                "A viewer can't change anything in this workspace. Ask one of its owners for the role editor.");
  }
  return lacks(scope);
}

Gateway::Gateway(Options options, Pool& pool, Metrics& metrics)
    : options_(std::move(options)),
      unrouted_(metrics, "other", "unmatched"),
      pool_(pool),
      outage_(metrics, pool.name()) {
  if (options_.redirects != nullptr) visits_.emplace(metrics, "GET", "/{code}");
  if (options_.site != nullptr) hosts_.emplace(*options_.site);
  for (Route& route : std::exchange(options_.routes, {})) {
    const http::RouteMeter meter(metrics, route.method, route.path);
    route.budget = std::max(route.budget, options_.timeout);
    entries_.push_back({.route = std::move(route), .meter = meter});
  }
}

std::size_t Gateway::body_limit(const http::Request& head) const {
  const Entry* entry = find(head);
  return entry != nullptr ? entry->route.body_limit : Route::usual_body;
}

bool Gateway::takes_pieces(const http::Request& head) const {
  const Entry* entry = find(head);
  return entry != nullptr && entry->route.takes_pieces;
}

void Gateway::foresee(std::span<const http::Glimpse> requests) {
  if (options_.redirects != nullptr) options_.redirects->foresee(requests);
}

void Gateway::handle(const http::Request& request, http::Exchange& exchange) {
  if (visits_ && !is_service_path(request.path.substr(1))) {
    exchange.measure(*visits_);
    options_.observer->visit(request, exchange,
                             [&](http::Exchange& observed) { options_.redirects->handle(request, observed); });
    return;
  }
  const Entry* entry = find(request);
  // Probes and the dashboard's files would drown the calls.
  const bool routine = entry != nullptr && entry->route.lane == Lane::immediate && !request.path.starts_with("/api/");
  if (options_.observer == nullptr || routine) {
    dispatch(entry, request, exchange);
  } else {
    options_.observer->call(request, entry != nullptr ? entry->route.path : "", exchange,
                            [&](http::Exchange& observed) { dispatch(entry, request, observed); });
  }
}

void Gateway::dispatch(const Entry* entry, const http::Request& request, http::Exchange& exchange) {
  if (const std::optional<http::Response> diverted = hosts_ ? hosts_->divert(request) : std::nullopt) {
    exchange.measure(entry != nullptr ? entry->meter : unrouted_);
    exchange.reply(*diverted);
  } else if (entry == nullptr) {
    exchange.measure(unrouted_);
    exchange.reply(options_.cors.shared(request, unrouted(request)));
  } else if (entry->route.lane == Lane::immediate) {
    exchange.measure(entry->meter);
    exchange.reply(serve(*entry, request, {}));
  } else {
    exchange.measure(entry->meter);
    exchange.defer(pool_, entry->route.budget, [this, entry](const http::Request& copy, Deadline deadline) {
      return serve(*entry, copy, deadline);
    });
  }
}

http::Response Gateway::refusal(unsigned status, std::string_view code, std::string_view detail) const {
  const auto word = [&] { return problem_reply(status, code, detail); };
  return options_.observer != nullptr ? options_.observer->refusal(word) : word();
}

const Gateway::Entry* Gateway::find(const http::Request& request) const {
  const std::string_view method = request.method == "HEAD" ? "GET" : request.method;
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.route.method == method && match(entry.route.path, request.path);
  });
  return found == entries_.end() ? nullptr : &*found;
}

http::Response Gateway::unrouted(const http::Request& request) const {
  if (std::optional<http::Response> answer = options_.cors.preflight(request)) return std::move(*answer);
  std::set<std::string_view> allowed;
  for (const Entry& entry : entries_) {
    if (match(entry.route.path, request.path)) allowed.insert(entry.route.method);
  }
  if (allowed.empty()) {
    const Error error{.kind = Error::Kind::not_found,
                      .code = "not_found",
                      .detail = fmt::format("Nothing is served at {}. {}", quote(request.path), options_.hint)};
    // In the words of the API whose first segment the path has.
    const std::string_view start = request.path.substr(0, request.path.find('/', 1));
    const auto beside = std::ranges::find_if(entries_, [&](const Entry& entry) {
      return entry.route.refuse && entry.route.path.substr(0, entry.route.path.find('/', 1)) == start;
    });
    return beside == entries_.end() ? problem_reply(error) : beside->route.refuse(request, error);
  }
  if (allowed.contains("GET")) allowed.insert("HEAD");
  return method_not_allowed(fmt::format("{}", fmt::join(allowed, ", ")));
}

http::Response Gateway::serve(const Entry& entry, const http::Request& request, Deadline deadline) {
  const Route& route = entry.route;
  const IpAddress address = options_.proxies.origin(request.peer, request.headers).address;
  Caller caller{.address = address};
  Allowance allowance(options_.limits, caller.account, address, deadline);
  Result<http::Response> served = [&]() -> Result<http::Response> {
    if (route.lane == Lane::identified) {
      trace::Span span("admission");
      caller = TRY(span.note((route.identify ? route.identify : options_.identify)(request, deadline)));
      caller.address = address;
      trace::note_user(caller.account ? caller.account->user_id : "");
      if (route.counts_as_call) TRY(allowance.spend(Limit::calls));
      TRY(authorise(route, caller));
    }
    http::Request routed = request;
    Call call{.request = routed, .caller = caller, .deadline = deadline, .allowance = allowance};
    std::string query(request.query);
    const std::string_view named = match(route.path, request.path).value_or("");
    if (route.path.contains("{code}")) {
      const std::string domain = TRY(TRY(Query::parse(take_parameter(query, "domain"))).text("domain"));
      if (domain.empty() && route.path.starts_with("/api/")) TRY(needs_domain_spelt_right(query));
      if (options_.site != nullptr) call.link.domain = TRY(options_.site->domains()->named(domain));
      call.link.code = code_to_find(percent_decoded(named));
    } else {
      call.id = printable(percent_decoded(named));
    }
    if (route.path.ends_with("/{part}")) {
      call.part = printable(percent_decoded(request.path.substr(request.path.rfind('/') + 1)));
    }
    if (route.lane == Lane::identified && !route.identify) {
      take_parameter(query, "workspace");
      routed.query = query;
    }
    return route.serve(call);
  }();
  if (!served && served.error().kind == Error::Kind::unavailable) {
    outage_.failed(served.error());
    trace::note_cause(served.error());
  }
  // Reads go on through most outages, so only a write shows that one is over.
  if (served && route.method != "GET") outage_.worked();

  if (!served) served = route.refuse ? route.refuse(request, served.error()) : problem_reply(served.error());
  http::Response response = options_.cors.shared(request, std::move(*served));
  describe_limit(allowance.outcome(), response);
  if (response.status != http::Sequel::undecided) return response;
  return {.status = http::Sequel::undecided, .sequel = std::make_shared<OwedHeaders>(std::move(response))};
}

}  // namespace atajo::api
