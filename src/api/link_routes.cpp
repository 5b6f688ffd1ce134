#include "api/link_routes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "api/identity.h"
#include "api/query.h"
#include "api/replies.h"
#include "base/decoder.h"
#include "base/text.h"
#include "links/creator.h"
#include "links/link_json.h"
#include "links/link_service.h"

namespace atajo::api {
namespace {

constexpr std::size_t most_links = 1000;

/// Content-Type is not consulted, so that plain `curl -d` works.
Result<json::value> body_of(const Call& call) {
  if (trim(call.request.body).empty()) {
    return invalid("invalid_json", R"(The body is empty. Send JSON, such as {"long_url": "https://example.com/"}.)");
  }
  return parse_json(TRY(decode_text(call.request.body)));
}

Result<Creation> create_links(const LinkApi& api, const Call& call, const json::value& body,
                              std::span<const json::value> links) {
  const auto key = TRY(idempotency_key(call, [&] { return format_json(body); }));
  std::vector<Result<Draft>> drafts;
  for (const json::value& link : links) drafts.push_back(api.json.read_draft(link));
  return api.creator.create(call.caller, drafts, key, call.deadline);
}

json::object write_created(const LinkApi& api, const Created& created) {
  // As it was when it was made, so that a replay gives the first answer even after the link has expired.
  json::object link = api.json.write(created.link, created.link.created_at);
  if (!created.manage_token.empty()) link["manage_token"] = created.manage_token;
  return link;
}

http::Response marking_replay(const Creation& creation, http::Response response) {
  if (creation.replay) response.headers.emplace_back("Idempotent-Replayed", "true");
  return response;
}

Result<http::Response> create(const LinkApi& api, const Call& call) {
  const json::value body = TRY(body_of(call));
  const Creation creation = TRY(create_links(api, call, body, {&body, 1}));
  const Result<Created>& created = creation.results.front();
  if (!created) return marking_replay(creation, problem_reply(created.error()));
  http::Response response = json_reply(write_created(api, *created), 201);
  response.headers.emplace_back("Location", "/api/v1/links/" + percent_encoded(created->link.key.code));
  return marking_replay(creation, std::move(response));
}

Result<http::Response> create_batch(const LinkApi& api, const Call& call) {
  const json::value body = TRY(body_of(call));
  const json::value* links = TRY(JsonFields::of(body, {"links"})).value("links");
  if (links == nullptr || !links->is_array() || links->get_array().empty() || links->get_array().size() > most_links) {
    return JsonFields::must_be("links", fmt::format("an array of 1 to {} links", most_links));
  }
  const Creation creation = TRY(create_links(api, call, body, links->get_array()));
  json::array results;
  for (const Result<Created>& created : creation.results) {
    results.push_back(created
                          ? json::object{{"status", 201}, {"link", write_created(api, *created)}}
                          : json::object{{"status", status_of(created.error())}, {"error", problem(created.error())}});
  }
  return marking_replay(creation, json_reply(json::object{{"results", std::move(results)}}));
}

Result<LinkFilter> read_filter(const Query& query) {
  constexpr std::size_t most_terms = 16;
  constexpr std::size_t longest_search = 8192;
  LinkFilter filter{.tags = query.all("tag")};
  if (filter.tags.size() > most_terms) return Query::must_be("tag", fmt::format("given at most {} times", most_terms));
  filter.search = TRY(query.text("q"));
  if (filter.search.size() > longest_search || search_words(filter.search).size() > most_terms) {
    return Query::must_be("q", fmt::format("at most {} words and {} bytes", most_terms, longest_search));
  }
  if (const std::string status = TRY(query.text("status")); !status.empty()) {
    filter.status = parse_status(status);
    if (!filter.status) return Query::must_be("status", fmt::format("one of: {}", fmt::join(status_names, ", ")));
  }
  return filter;
}

Result<http::Response> list(const LinkApi& api, const Call& call) {
  constexpr std::size_t usual_page = 50;
  TRY(call.caller.needs_account());
  const Query query = TRY(Query::parse(call.request.query, {"q", "tag", "status", "limit", "cursor"}));
  const LinkFilter filter = TRY(read_filter(query));
  const std::string cursor = TRY(query.text("cursor"));
  const std::size_t limit = TRY(query.count("limit", usual_page, most_links));
  const LinkPage page = TRY(api.links.list(call.caller, filter, cursor, limit, call.deadline));
  json::array links;
  for (const Link& link : page.links) links.push_back(api.json.write(link, api.clock.now()));
  return json_reply(
      json::object{{"links", std::move(links)}, {"next_cursor", page.next ? json::value(*page.next) : json::value()}});
}

Result<http::Response> get(const LinkApi& api, const Call& call) {
  const Link link = TRY(api.links.get(call.caller, call.link, call.deadline));
  return json_reply(api.json.write(link, api.clock.now()));
}

Result<http::Response> edit(const LinkApi& api, const Call& call) {
  TRY(call.caller.needs_key());
  const Edit fields = TRY(api.json.read_edit(TRY(body_of(call))));
  const Link link = TRY(api.links.edit(call.caller, call.link, fields, call.deadline));
  return json_reply(api.json.write(link, api.clock.now()));
}

Result<http::Response> remove(const LinkApi& api, const Call& call) {
  TRY(api.links.remove(call.caller, call.link, call.deadline));
  return http::Response{.status = 204};
}

}  // namespace

void add_link_routes(Routes& routes, const LinkApi& api) {
  const auto add = [&](std::string_view method, std::string_view path, decltype(&get) serve) -> Route& {
    return routes.emplace_back(Route{.method = method, .path = path, .serve = std::bind_front(serve, api)});
  };
  add("POST", "/api/v1/links", create);
  add("POST", "/api/v1/links/batch", create_batch).body_limit = Route::large_body;
  add("GET", "/api/v1/links", list);
  add("GET", "/api/v1/links/{code}", get);
  add("PATCH", "/api/v1/links/{code}", edit);
  add("PUT", "/api/v1/links/{code}", edit);
  add("DELETE", "/api/v1/links/{code}", remove);
}

}  // namespace atajo::api
