#pragma once

#include <string>
#include <string_view>

#include "base/time.h"

namespace atajo {

/// Who acts when no user does. A user is named by their id.
namespace actors {
inline constexpr std::string_view command = "command";
inline constexpr std::string_view import = "import";
inline constexpr std::string_view worker = "worker";
}  // namespace actors

/// One change, as the audit log keeps it. It never holds a secret, nor the hash of one.
struct AuditEntry {
  Time at;
  std::string actor;    ///< A user's id, never their name; or a word for anyone else.
  std::string action;   ///< The kind of subject, a dot and a verb: "user.create", "key.revoke".
  std::string subject;  ///< The id of the user, key or plan, or the link's code.

  /// The id of the user whose account or key it describes, or "". Deleting that user erases the field "name" from
  /// `before` and `after`, so personal data goes in that field and no other.
  std::string user_id;

  /// JSON objects of the fields that changed, as the API names them. "" where the subject did not exist.
  std::string before;
  std::string after;

  bool operator==(const AuditEntry&) const = default;
};

}  // namespace atajo
