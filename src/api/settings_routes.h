#pragma once

#include <functional>
#include <map>
#include <string>

#include "api/route.h"
#include "links/rules.h"
#include "links/site.h"

namespace atajo::api {

/// Changes what the Site holds, for every process.
class SettingsEditor {
 public:
  /// Values by their settings' names, as they would be typed. "" goes back to the default.
  using Changes = std::map<std::string, std::string>;

  [[nodiscard]] virtual bool is_locked(std::string_view name) const = 0;

  /// All or nothing. An error's field is the name of the setting.
  virtual Result<void> change(const Changes& changes, std::string_view actor, Deadline deadline) = 0;

 protected:
  ~SettingsEditor() = default;
};

/// What /api/v1/service and /api/v1/admin/settings call. It all must outlive them.
struct SettingsApi {
  const Site& site;
  const LinkRules& rules;
  SettingsEditor& editor;
  std::function<Result<bool>(Deadline)> has_admin;
};

void add_settings_routes(Routes& routes, const SettingsApi& api);

}  // namespace atajo::api
