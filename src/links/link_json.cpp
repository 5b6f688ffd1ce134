#include "links/link_json.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "links/password.h"
#include "links/rule_json.h"

namespace atajo {
namespace {

Result<std::string> read_title(const JsonFields& fields) {
  const std::string_view title = TRY(fields.text("title")).value_or("");
  if (!is_storable(title, Edit::longest_title)) {
    return JsonFields::must_be("title", fmt::format("at most {} characters, none of them NUL", Edit::longest_title));
  }
  return std::string(title);
}

Result<std::vector<std::string>> read_tags(const JsonFields& fields) {
  const auto refuse = [] {
    return JsonFields::must_be("tags", fmt::format("an array of at most {} strings, each of 1 to {} characters and "
                                                   "without NUL",
                                                   Edit::most_tags, Edit::longest_tag));
  };
  std::vector<std::string> tags;
  const json::value* value = fields.value("tags");
  if (value == nullptr) return tags;
  if (!value->is_array() || value->get_array().size() > Edit::most_tags) return refuse();
  for (const json::value& element : value->get_array()) {
    const std::string_view tag = element.is_string() ? std::string_view(element.get_string()) : "";
    if (tag.empty() || !is_storable(tag, Edit::longest_tag)) return refuse();
    if (std::ranges::count(tags, tag) == 0) tags.emplace_back(tag);
  }
  return tags;
}

Result<void> read_behaviour(const JsonFields& fields, const DestinationPolicy& destinations, Edit& edit) {
  if (fields.has("password")) {
    const std::optional<std::string_view> password = TRY(fields.text("password"));
    if (password) TRY(check_link_password(*password));
    edit.password = password.value_or("");
  }
  if (fields.has("max_clicks")) edit.max_clicks.emplace(TRY(fields.whole_number("max_clicks", 1, Edit::most_clicks)));
  if (fields.has("starts_at")) edit.starts_at.emplace(TRY(fields.time("starts_at", BareDate::start_of_day)));
  if (fields.has("enabled")) edit.enabled = TRY(fields.flag("enabled")) || fields.value("enabled") == nullptr;
  if (fields.has("forward_query")) edit.forward_query = TRY(fields.flag("forward_query"));
  if (fields.has("fallback_url")) {
    const std::string_view text = TRY(fields.text("fallback_url")).value_or("");
    edit.fallback.emplace();
    if (!text.empty()) *edit.fallback = TRY(in_field("fallback_url", destinations.read(text)));
  }
  if (fields.has("rules")) edit.rules.emplace();
  if (const json::value* rules = fields.value("rules")) edit.rules = TRY(read_rules(*rules, destinations));
  return {};
}

Result<std::uint16_t> read_redirect_status(const JsonFields& fields) {
  const json::value* value = fields.value("redirect_status");
  if (value == nullptr) return Link::usual_redirect;
  for (const int status : {301, 302, 307, 308}) {
    if (*value == status) return static_cast<std::uint16_t>(status);
  }
  return JsonFields::must_be("redirect_status", "the number 301, 302, 307 or 308");
}

void write_behaviour(const Behaviour& behaviour, std::optional<std::uint64_t> spent, json::object& out) {
  const std::optional<std::uint64_t>& limit = behaviour.max_clicks;
  out["has_password"] = !behaviour.password_hash.empty();
  out["max_clicks"] = value_or_null(limit);
  out["remaining_clicks"] = limit && spent ? json::value(*limit - std::min(*limit, *spent)) : json::value();
  out["starts_at"] = time_or_null(behaviour.starts_at);
  out["enabled"] = !behaviour.paused;
  out["fallback_url"] = text_or_null(behaviour.fallback ? behaviour.fallback->url : "");
  out["rules"] = write_rules(behaviour.rules);
  out["forward_query"] = behaviour.forward_query;
}

}  // namespace

json::value workspace_or_null(WorkspaceId workspace) {
  return workspace == WorkspaceId::none ? json::value() : json::value(format_workspace(workspace));
}

LinkJson::LinkJson(const Site& site, DestinationPolicy destinations, LinkRules rules, const Bars* bars)
    : site_(site), destinations_(std::move(destinations)), rules_(std::move(rules)), bars_(bars) {}

std::string LinkJson::short_url(const LinkKey& key) const {
  return site_.domains()->base_of(key.domain) + percent_encoded(key.code, "/");
}

json::object LinkJson::write(const Link& link, const std::optional<LinkTotals>& totals, Time now,
                             std::optional<std::uint64_t> spent) const {
  json::object out(34);
  out["short_code"] = link.key.code;
  out["short_id"] = link.key.code;
  out["short_url"] = short_url(link.key);
  out["long_url"] = link.destination;
  out["custom_alias"] = text_or_null(link.custom ? link.key.code : "");
  out["status"] = name_of(status(link, now));
  out["title"] = text_or_null(link.title);
  out["tags"] = json::array(link.tags.begin(), link.tags.end());
  out["redirect_status"] = link.redirect_status;
  out["editable"] = link.editable;
  out["created_at"] = format_second(link.created_at);
  out["updated_at"] = format_second(link.updated_at);
  out["destination_updated_at"] = second_or_null(link.destination_updated_at);
  out["expires_at"] = time_or_null(link.expires_at);
  out["editable_until"] = second_or_null(rules_.editable_until(link));
  out["user_id"] = text_or_null(link.creator);
  out["clicks"] = totals ? json::value(totals->clicks) : json::value();
  out["human_clicks"] = totals ? json::value(totals->human_clicks) : json::value();
  out["imported_clicks"] = link.imported_clicks;
  out["last_clicked_at"] = second_or_null(totals ? totals->last_clicked_at : std::nullopt);
  out["clicks_reset_at"] = second_or_null(link.clicks_reset_at);
  out["domain"] = text_or_null(link.key.domain);
  out["workspace_id"] = workspace_or_null(link.workspace);
  out["external_id"] = text_or_null(link.external_id);
  write_behaviour(link.behaviour, spent, out);
  return out;
}

Result<Draft> LinkJson::read_draft(const json::value& value) const {
  const JsonFields fields =
      TRY(JsonFields::of(value, {"long_url", "custom_alias", "expires_at", "title", "tags", "redirect_status",
                                 "editable", "external_id", "password", "max_clicks", "starts_at", "enabled",
                                 "fallback_url", "rules", "forward_query", "domain", "code_length", "reuse"}));
  Draft draft;
  TRY(fields.required_text("long_url"));
  draft.fields = TRY(read_fields(fields));
  if (const std::string_view alias = TRY(fields.text("custom_alias")).value_or(""); !alias.empty()) {
    draft.alias = TRY(in_field("custom_alias", Code::alias(alias)));
  }
  if (const std::optional<std::string_view> domain = TRY(fields.text("domain")))
    draft.domain = TRY(domains()->named(*domain));
  draft.code_length = TRY(fields.whole_number("code_length", CodeStyle::shortest, CodeStyle::longest));
  if (draft.code_length && draft.alias) {
    return JsonFields::must_be("code_length", "left out with a custom_alias, which is the whole code");
  }
  draft.reuse = TRY(fields.flag("reuse"));
  return draft;
}

Result<Edit> LinkJson::read_edit(const json::value& value) const {
  for (const std::string_view name : {"custom_alias", "domain", "code_length"}) {
    if (!value.is_object() || !value.get_object().contains(name)) continue;
    return invalid("unknown_field",
                   fmt::format("A link's short URL never changes. Leave out {}, or make a new link with it.", name),
                   name);
  }
  return read_fields(TRY(JsonFields::of(
      value, {"long_url", "expires_at", "title", "tags", "redirect_status", "editable", "external_id", "password",
              "max_clicks", "starts_at", "enabled", "fallback_url", "rules", "forward_query"})));
}

Result<Edit> LinkJson::read_fields(const JsonFields& fields) const {
  Edit edit;
  if (fields.has("long_url")) {
    const std::string_view text = TRY(fields.required_text("long_url"));
    edit.destination = TRY(in_field("long_url", destinations_.read(text)));
  }
  if (fields.has("expires_at")) edit.expires_at.emplace(TRY(fields.time("expires_at", BareDate::end_of_day)));
  if (fields.has("title")) edit.title = TRY(read_title(fields));
  if (fields.has("tags")) edit.tags = TRY(read_tags(fields));
  if (fields.has("redirect_status")) edit.redirect_status = TRY(read_redirect_status(fields));
  if (fields.has("editable")) edit.editable = TRY(fields.flag("editable"));
  if (fields.has("external_id")) {
    edit.external_id = TRY(fields.text("external_id")).value_or("");
    TRY(check_external_id(*edit.external_id));
  }
  TRY(read_behaviour(fields, destinations_, edit));
  return edit;
}

}  // namespace atajo
