#include "api/abuse_routes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <limits>
#include <map>

#include "abuse/list_entry.h"
#include "abuse/screening.h"
#include "api/body.h"
#include "api/query.h"
#include "api/replies.h"
#include "base/quantity.h"

namespace atajo::api {
namespace {

constexpr std::array<std::string_view, 5> bar_names{"", "admin", "blocklist", "safe_browsing", "web_risk"};

Result<std::size_t> abuse_page_size(const Query& query) { return query.count("limit", 50, 1000); }

Failure bad_abuse_cursor() { return Query::must_be("cursor", "the next_cursor of the page before, unchanged"); }

/// The id below which a page starts.
Result<std::int64_t> id_cursor(const Query& query) {
  const std::string cursor = TRY(query.text("cursor"));
  if (cursor.empty()) return std::numeric_limits<std::int64_t>::max();
  if (const auto id = parse_integer<std::int64_t>(cursor)) return *id;
  return bad_abuse_cursor();
}

/// The place of the field's value among `names`, or nothing if it is absent.
Result<std::optional<std::size_t>> chosen_field(const JsonFields& fields, std::string_view name,
                                                std::span<const std::string_view> names) {
  const std::optional<std::string_view> text = TRY(fields.text(name));
  if (!text) return std::nullopt;
  const auto found = std::ranges::find(names, *text);
  if (found == names.end()) return JsonFields::must_be(name, fmt::format("one of: {}", fmt::join(names, ", ")));
  return found - names.begin();
}

json::array write_files(const AbuseApi& api) {
  json::array files;
  for (const ListFiles::File& file : api.files.files()) {
    const std::vector<std::string>& lines = file.summary.first_bad_lines;
    files.push_back(json::object{{"path", printable(file.path)},
                                 {"list", Block::list_names.at(std::to_underlying(file.list))},
                                 {"entries", file.summary.entries},
                                 {"bad_lines", file.summary.bad_lines},
                                 {"first_bad_lines", json::array(lines.begin(), lines.end())},
                                 {"loaded_at", format_second(file.loaded_at)},
                                 {"error", text_or_null(printable(file.error))}});
  }
  return files;
}

Result<http::Response> list_entries(const AbuseApi& api, const Call& call) {
  const Query query = TRY(Query::parse(call.request.query, {"list", "kind", "q", "limit", "cursor"}));
  Lists::Filter filter;
  filter.search = TRY(query.text("q"));
  if (const auto list = TRY(query.choice("list", Block::list_names))) filter.list = static_cast<Block::List>(*list);
  if (const auto kind = TRY(query.choice("kind", Block::kind_names))) filter.kind = static_cast<Block::Kind>(*kind);
  if (const std::string cursor = TRY(query.text("cursor")); !cursor.empty()) {
    const std::vector<std::string_view> parts = split(cursor, '-');
    const auto micros = parse_integer<std::int64_t>(parts.front());
    if (!micros || parts.size() != 2) return bad_abuse_cursor();
    filter.after.emplace(from_micros(*micros), parts.back());
  }
  const std::size_t limit = TRY(abuse_page_size(query));

  std::vector<Block> blocks = api.lists.entries(filter, limit + 1);
  const auto next =
      cut_to_page(blocks, limit, [](const Block& last) { return fmt::format("{}-{}", to_micros(last.at), last.id()); });
  json::object page = page_of_rows("entries", json_rows(blocks), next);
  page["files"] = write_files(api);
  return json_reply(page);
}

Result<http::Response> add_entry(const AbuseApi& api, const Call& call) {
  const json::value body = TRY(json_body(call));
  const JsonFields fields = TRY(JsonFields::of(body, {"value", "kind", "list", "note"}));
  std::optional<Block::Kind> kind;
  if (const auto place = TRY(chosen_field(fields, "kind", std::span(Block::kind_names).first(3)))) {
    kind = static_cast<Block::Kind>(*place);
  }
  const std::string_view value = TRY(fields.required_text("value"));
  ListEntry entry = TRY(in_field("value", read_list_entry(value, kind)));
  Block block{.kind = entry.kind, .value = std::move(entry.value), .actor = call.caller.actor()};
  block.list = static_cast<Block::List>(TRY(chosen_field(fields, "list", Block::list_names)).value_or(0));
  block.note = TRY(fields.text("note")).value_or("");
  const Blocks::Added added = TRY(api.blocks.add(std::move(block), call.deadline));
  return json_reply(to_json(added.block), added.is_new ? 201 : 200);
}

Result<http::Response> remove_entry(const AbuseApi& api, const Call& call) {
  TRY(api.reviews.remove_entry(call.id, call.caller.actor(), call.deadline));
  return http::Response{.status = 204};
}

json::value write_decision(const std::optional<Decision>& decision) {
  if (!decision) return nullptr;
  return json::object{{"verdict", decision->blocked ? "blocked" : "approved"},
                      {"long_url", decision->destination},
                      {"by", decision->actor},
                      {"at", format_second(decision->at)}};
}

json::object write_case(const AbuseApi& api, const Case& seen, std::string_view user_name) {
  const Link& link = seen.link;
  json::array reasons;
  for (const std::string& code : seen.reasons)
    reasons.push_back(json::object{{"code", code}, {"text", reason_text(code)}});
  json::object out(19);
  out["short_code"] = link.key.code;
  out["link_domain"] = text_or_null(link.key.domain);
  out["short_url"] = api.json.short_url(link.key);
  out["long_url"] = link.destination;
  const std::vector<std::string_view> others = other_urls(link);
  out["other_urls"] = json::array(others.begin(), others.end());
  out["title"] = text_or_null(link.title);
  out["status"] = name_of(seen.status);
  out["workspace_id"] = workspace_or_null(link.workspace);
  out["user_id"] = text_or_null(link.creator);
  out["user_name"] = text_or_null(user_name);
  out["created_at"] = format_second(link.created_at);
  out["open"] = seen.review.open();
  out["opened_at"] =
      seen.review.opened_at == Time() ? json::value() : json::value(format_second(seen.review.opened_at));
  out["score"] = link.marks.score > 0 ? json::value(link.marks.score / 1000.0) : json::value();
  out["reasons"] = std::move(reasons);
  out["reports"] = seen.review.reports;
  out["blocked_by"] = text_or_null(bar_names.at(std::to_underlying(seen.bar)));
  out["domain"] = text_or_null(seen.domain);
  out["decision"] = write_decision(seen.review.decision);
  return out;
}

/// Names are a courtesy, so a slow account store gets only a little of the call's time.
json::array write_cases(const AbuseApi& api, std::span<const Case> cases, Deadline deadline) {
  deadline = std::min(deadline, deadline_in(1s));
  std::map<std::string, std::string> names{{"", ""}};
  json::array written;
  for (const Case& seen : cases) {
    const auto [name, first] = names.try_emplace(seen.link.creator);
    if (first) name->second = api.user_name(name->first, deadline);
    written.push_back(write_case(api, seen, name->second));
  }
  return written;
}

Result<http::Response> list_reviews(const AbuseApi& api, const Call& call) {
  const Query query = TRY(Query::parse(call.request.query, {"state", "limit", "cursor"}));
  const auto filter = static_cast<ReviewFilter>(TRY(query.choice("state", review_filter_names)).value_or(0));
  const std::int64_t before = TRY(id_cursor(query));
  const std::size_t limit = TRY(abuse_page_size(query));
  const Reviews::Page page = TRY(api.reviews.list(filter, before, limit, call.deadline));
  const ReviewCounts counts = TRY(api.store.counts(call.deadline));
  return json_reply(json::object{{"reviews", write_cases(api, page.cases, call.deadline)},
                                 {"next_cursor", text_or_null(page.next ? std::to_string(*page.next) : "")},
                                 {"counts", json::object{{"open", counts.open},
                                                         {"held", counts.held},
                                                         {"flagged", counts.flagged},
                                                         {"reported", counts.reported},
                                                         {"rechecks", counts.rechecks}}}});
}

Result<http::Response> get_review(const AbuseApi& api, const Call& call) {
  const Case seen = TRY(api.reviews.get(call.link, call.deadline));
  return json_reply(write_cases(api, {&seen, 1}, call.deadline).front());
}

Result<http::Response> decide_review(const AbuseApi& api, const Call& call) {
  const json::value body = TRY(json_body(call));
  const JsonFields fields = TRY(JsonFields::of(body, {"action", "long_url", "other_urls", "domain", "note"}));
  TRY(fields.required_text("action"));
  Reviews::Order order{.actor = call.caller.actor()};
  order.action = static_cast<Reviews::Action>(TRY(chosen_field(fields, "action", Reviews::action_names)).value_or(0));
  order.note = TRY(fields.text("note")).value_or("");
  order.domain = TRY(fields.text("domain")).value_or("");
  order.destination = TRY(fields.text("long_url")).value_or("");
  if (const json::value* urls = fields.value("other_urls")) {
    if (!urls->is_array() || !std::ranges::all_of(urls->get_array(), &json::value::is_string) ||
        order.destination.empty()) {
      return JsonFields::must_be("other_urls", "an array of URLs, sent with long_url");
    }
    for (const json::value& url : urls->get_array()) order.other_urls.emplace_back(url.get_string());
  }
  const Case seen = TRY(api.reviews.act(call.link, order, call.deadline));
  return json_reply(write_cases(api, {&seen, 1}, call.deadline).front());
}

Result<http::Response> export_decisions(const AbuseApi& api, const Call& call) {
  TRY(Query::parse(call.request.query, {}));
  return text_reply("text/tab-separated-values; charset=utf-8", TRY(api.reviews.decisions(call.deadline)));
}

Result<http::Response> take_report(const AbuseApi& api, const Call& call) {
  TRY(call.allowance.spend(Limit::reports));
  const json::value body = TRY(json_body(call));
  const JsonFields fields = TRY(JsonFields::of(body, {"link", "category", "comment"}));
  Reports::Fields report;
  report.link = TRY(fields.required_text("link"));
  report.category = TRY(fields.text("category")).value_or("");
  report.comment = TRY(fields.text("comment")).value_or("");
  const LinkKey link = TRY(api.reports.submit(report, call.deadline));
  json::object taken;
  taken["short_code"] = link.code;
  if (!link.domain.empty()) taken["link_domain"] = link.domain;
  return json_reply(taken, 202);
}

Result<http::Response> list_reports(const AbuseApi& api, const Call& call) {
  const Query query = TRY(Query::parse(call.request.query, {"code", "domain", "limit", "cursor"}));
  std::optional<LinkKey> link;
  if (const std::string code = TRY(query.text("code")); !code.empty()) link = {.code = to_nfc(code)};
  const std::string domain = TRY(query.text("domain"));
  if (!link && !domain.empty()) return Query::must_be("domain", "sent with a code");
  if (link) link->domain = TRY(api.json.domains()->named(domain));
  const std::int64_t before = TRY(id_cursor(query));
  const std::size_t limit = TRY(abuse_page_size(query));
  std::vector<AbuseReport> reports = TRY(api.store.reports(link, before, limit + 1, call.deadline));
  const auto next = cut_to_page(reports, limit, [](const AbuseReport& last) { return std::to_string(last.id); });
  json::array written;
  for (const AbuseReport& report : reports) {
    written.push_back(json::object{{"id", report.id},
                                   {"short_code", report.link.code},
                                   {"link_domain", text_or_null(report.link.domain)},
                                   {"long_url", report.destination},
                                   {"category", AbuseReport::category_names.at(std::to_underlying(report.category))},
                                   {"comment", text_or_null(report.comment)},
                                   {"created_at", format_second(report.at)}});
  }
  return json_reply(page_of_rows("reports", std::move(written), next));
}

}  // namespace

void add_abuse_routes(Routes& routes, const AbuseApi& api) {
  const auto add = [&](std::string_view method, std::string_view path, decltype(&get_review) serve) -> Route& {
    return routes.emplace_back(
        Route{.method = method, .path = path, .serve = std::bind_front(serve, api), .scope = Scope::admin});
  };
  add("GET", "/api/v1/admin/blocklist", list_entries);
  add("POST", "/api/v1/admin/blocklist", add_entry);
  add("DELETE", "/api/v1/admin/blocklist/{id}", remove_entry);
  add("GET", "/api/v1/admin/reviews", list_reviews);
  add("GET", "/api/v1/admin/reviews/{code}", get_review);
  add("POST", "/api/v1/admin/reviews/{code}", decide_review);
  add("GET", "/api/v1/admin/decisions", export_decisions);
  add("GET", "/api/v1/admin/reports", list_reports);
  routes.push_back({.method = "POST",
                    .path = "/api/v1/reports",
                    .serve = std::bind_front(take_report, api),
                    .strangers = true,
                    .counts_as_call = false,
                    .body_limit = 64 << 10});
}

}  // namespace atajo::api
