#include "links/rules.h"

#include <fmt/core.h>

namespace atajo {
namespace {

Result<void> make_editable(const Caller& caller, Link& link) {
  if (!link.editable && !caller.is_admin() && !(caller.account && caller.account->may_make_editable)) {
    return fail(
        Error::Kind::forbidden, "admin_only",
        "Only admins, and accounts that an admin allows, can make a link editable. Leave the field out, or ask one.",
        "editable");
  }
  link.editable = true;
  return {};
}

Result<void> set_expiry(std::optional<Time> expires_at, Time now, Link& link) {
  if (expires_at && *expires_at <= now) {
    if (expires_at == link.expires_at) return {};
    return invalid("invalid_time",
                   fmt::format("{} is in the past. Send a later time, or null for a link that never expires.",
                               format_time(*expires_at)),
                   "expires_at");
  }
  link.expires_at = expires_at;
  if (link.status == Status::expired) link.status = Status::active;
  return {};
}

Result<void> set_destination(const Destination& destination, const Caller& caller, std::optional<Time> until, Time now,
                             Link& link) {
  if (destination.text() == link.destination) return {};
  if (!link.destination.empty()) {
    if (until && now >= *until) {
      return fail(Error::Kind::forbidden, "edit_window_closed",
                  fmt::format("The destination could be changed until {}. Make a new link, or set \"editable\": true "
                              "on this one, which admins and the accounts that they allow can do.",
                              format_second(*until)),
                  "long_url");
    }
    link.destination_updated_at = now;
  }
  if (destination.is_private() && !caller.account) {
    return invalid("invalid_url",
                   "Only an account can link to a private or local host. Send an API key, or a public URL.",
                   "long_url");
  }
  link.destination = destination.text();
  return {};
}

}  // namespace

std::optional<Time> LinkRules::editable_until(const Link& link) const {
  if (link.editable || !edit_window) return std::nullopt;
  return link.created_at + *edit_window;
}

Result<void> LinkRules::apply(const Edit& edit, const Caller& caller, Time now, Link& link) const {
  // One request may open a link and change it, or change it and close it.
  if (edit.editable == true) TRY(make_editable(caller, link));
  if (edit.destination) TRY(set_destination(*edit.destination, caller, editable_until(link), now, link));
  if (edit.editable == false) link.editable = false;
  if (edit.expires_at) TRY(set_expiry(*edit.expires_at, now, link));
  if (edit.title) link.title = *edit.title;
  if (edit.tags) link.tags = *edit.tags;
  if (edit.redirect_status) link.redirect_status = *edit.redirect_status;
  return {};
}

}  // namespace atajo
