#include "api/settings_routes.h"

#include "api/body.h"
#include "api/replies.h"

namespace atajo::api {
namespace {

/// Each field of the API, and the setting that it is.
constexpr std::array<std::pair<std::string_view, std::string_view>, 3> setting_fields{
    {{"public_url", "server.public_url"}, {"anonymous", "links.anonymous"}, {"signup", "accounts.signup"}}};

json::object write_site(const Site& site) {
  const auto values = site.get();
  return {{"public_url", std::string_view(values->base).substr(0, values->base.size() - 1)},
          {"anonymous", values->anonymous},
          {"signup", values->signup}};
}

Result<http::Response> describe_service(const SettingsApi& api, const Call& call) {
  json::object out = write_site(api.site);
  out["version"] = ATAJO_VERSION;
  // Strangers can still shorten while the accounts are out of reach, so this must answer.
  out["setup_needed"] = !api.has_admin(std::min(call.deadline, deadline_in(1s))).value_or(true);
  const std::optional<Duration>& window = api.rules.edit_window;
  out["edit_window_seconds"] =
      window ? json::value(std::chrono::ceil<std::chrono::seconds>(*window).count()) : json::value();
  return json_reply(out);
}

Result<http::Response> get_settings(const SettingsApi& api, const Call& /*call*/) {
  json::object out = write_site(api.site);
  json::array& locked = out["locked"].emplace_array();
  for (const auto& [field, name] : setting_fields) {
    if (api.editor.is_locked(name)) locked.emplace_back(field);
  }
  return json_reply(out);
}

Result<http::Response> change_settings(const SettingsApi& api, const Call& call) {
  const json::value body = TRY(json_body(call));
  const JsonFields fields = TRY(JsonFields::of(body, {"public_url", "anonymous", "signup"}));
  SettingsEditor::Changes changes;
  for (const auto& [field, name] : setting_fields) {
    if (!fields.has(field)) continue;
    std::string& value = changes[std::string(name)];
    if (field == "public_url") {
      value = trim(TRY(fields.text(field)).value_or(""));
    } else if (fields.value(field) != nullptr) {
      value = TRY(fields.flag(field)) ? "true" : "false";
    }
  }
  if (Result<void> changed = api.editor.change(changes, call.caller.actor(), call.deadline); !changed) {
    for (const auto& [field, name] : setting_fields) {
      if (changed.error().field == name) changed.error().field = field;
    }
    return Failure(changed.error());
  }
  return get_settings(api, call);
}

}  // namespace

void add_settings_routes(Routes& routes, const SettingsApi& api) {
  constexpr std::string_view path = "/api/v1/admin/settings";
  routes.push_back({.method = "GET",
                    .path = "/api/v1/service",
                    .serve = std::bind_front(describe_service, api),
                    .lane = Lane::blocking});
  routes.push_back({.method = "GET", .path = path, .serve = std::bind_front(get_settings, api), .scope = Scope::admin});
  routes.push_back(
      {.method = "PATCH", .path = path, .serve = std::bind_front(change_settings, api), .scope = Scope::admin});
}

}  // namespace atajo::api
