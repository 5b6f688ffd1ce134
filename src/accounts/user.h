#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "accounts/account.h"
#include "base/json.h"
#include "base/result.h"
#include "base/time.h"

namespace atajo {

struct User {
  std::string id;
  std::string name;  ///< As user_name() gives it.
  WorkspaceId workspace = WorkspaceId::none;
  bool admin = false;
  bool suspended = false;
  bool trusted = true;    ///< False for one who signed up unaided, until an admin says otherwise.
  bool editable = false;  ///< May make editable links, as an admin always may.
  std::string plan = "default";
  std::string password;  ///< Its hash, or "" for a user who can't sign in.
  Time created_at;
  std::optional<Time> last_sign_in_at;

  bool operator==(const User&) const = default;
};

/// What is absent stays as it is.
struct UserChanges {
  std::optional<bool> admin;
  std::optional<bool> suspended;
  std::optional<bool> trusted;
  std::optional<bool> editable;
  std::optional<std::string> plan;

  void apply(User& user) const;

  bool operator==(const UserChanges&) const = default;
};

/// An API key as it is stored: never the key itself.
struct ApiKey {
  std::string id;
  std::string hash;
  std::string user_id;
  WorkspaceId workspace = WorkspaceId::none;
  std::string name;
  std::string hint;  ///< The key's first few characters.
  Scopes scopes;
  Time created_at;
  std::optional<Time> expires_at;
  std::optional<Time> last_used_at;
};

/// A browser that has signed in, as it is stored: never its token.
struct Session {
  std::string hash;
  std::string user_id;
  Time created_at;
  Time expires_at;
};

/// The one spelling of a name: "Ana" and "ana" are one user. The error names the field `name`.
Result<std::string> user_name(std::string_view text);

/// Whether the role is `admin` rather than `member`.
Result<bool> read_role(std::string_view text);

/// Reads the names of a key's scopes. The error names the field `scopes`.
Result<Scopes> read_scopes(const std::vector<std::string>& names);
json::array names_of(Scopes scopes);

/// All that a key or, with no `key`, a sign-in may do now: the user's role limits it.
Scopes effective_scopes(std::optional<Scopes> key, bool admin);

/// As the API and the commands show them. Neither holds a secret or a hash.
json::object to_json(const User& user);
json::object to_json(const ApiKey& key);

Failure no_such_user();
Failure name_taken();
Failure already_set_up();

}  // namespace atajo
