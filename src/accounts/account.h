#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "accounts/rate.h"
#include "accounts/scope.h"
#include "base/time.h"

namespace atajo {

/// What owns links. Each user has a workspace; anonymous links have none.
// NOLINTNEXTLINE(performance-enum-size): it holds any id, not only the one that is named.
enum class WorkspaceId : std::int64_t { none = 0 };

/// Who a key or a sign-in acts as, where, and with what powers.
struct Account {
  std::string user_id;
  WorkspaceId workspace = WorkspaceId::none;
  Scopes scopes = Scopes::of_member();  ///< The credential's, less any that the user's role doesn't allow.
  bool trusted = true;                  ///< False for a user who signed up unaided: their links may be held.
  bool may_make_editable = false;       ///< An admin always may.

  // From the user's plan.
  std::optional<Rate> creates;
  std::optional<std::uint64_t> monthly_links;

  [[nodiscard]] bool is_admin() const { return scopes.has(Scope::admin); }
};

}  // namespace atajo
