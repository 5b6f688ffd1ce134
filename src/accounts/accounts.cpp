#include "accounts/accounts.h"

#include <fmt/core.h>

#include "base/crypto.h"
#include "base/text.h"

namespace atajo {
namespace {

/// A prefix lets secret scanners, and people, recognise a key.
constexpr std::string_view key_prefix = "atk_";

/// A key is too random to guess, so it needs no salt and no slow hash.
std::string hash_of(std::string_view key) { return digest({"api key", key}); }

Result<std::string> stored_name(std::string_view name) {
  constexpr std::size_t longest = 254;  // Of an e-mail address.
  if (name.empty() || name != trim(name) || name != printable(name) || count_characters(name) > longest) {
    return invalid(
        "invalid_user_name",
        fmt::format("{} is not a user's name. Use 1 to {} printable characters, with no space at either end.",
                    quote(name), longest));
  }
  return to_nfc(to_lower(name));
}

}  // namespace

Result<std::optional<User>> Accounts::find_user(std::string_view name, Deadline deadline) {
  return store_.find_user(TRY(stored_name(name)), deadline);
}

Result<User> Accounts::ensure_user(std::string_view name, Deadline deadline) {
  User user{.created_at = clock_.now()};
  user.name = TRY(stored_name(name));
  user.id = "u_" + random_base62(12);
  // Random, so that regions need not agree on a sequence; positive and never `none`.
  user.workspace = static_cast<WorkspaceId>((random_number() >> 1) | 1);
  return store_.insert_user(user, deadline);
}

Result<std::string> Accounts::create_key(const User& user, bool admin, Deadline deadline) {
  std::string key = std::string(key_prefix) + random_base62(40);
  TRY(store_.insert_key({.hash = hash_of(key),
                         .account = {.user_id = user.id,
                                     .workspace = user.workspace,
                                     .scopes = admin ? Scopes::of({Scope::admin}) : Scopes::of_member()},
                         .created_at = clock_.now()},
                        deadline));
  return key;
}

Result<Account> Accounts::authenticate(std::string_view key, Deadline deadline) {
  if (!key.starts_with(key_prefix)) return invalid_key();
  auto account = TRY(store_.find_key(hash_of(key), deadline));
  if (!account) return invalid_key();
  return std::move(*account);
}

Failure invalid_key() {
  return fail(Error::Kind::unauthenticated, "invalid_key",
              "That key is not valid. Check that it is whole, or make one with `atajo key create --user NAME`.");
}

}  // namespace atajo
