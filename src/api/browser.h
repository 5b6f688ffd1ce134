#pragma once

#include <string_view>

#include "base/result.h"
#include "base/time.h"
#include "http/message.h"
#include "links/url.h"

/// Cookies, and what keeps other sites from using them.
namespace atajo::api {

inline constexpr std::string_view session_cookie = "atajo_session";
inline constexpr std::string_view device_cookie = "atajo_device";

/// The value of the request's cookie of that name, or "".
std::string_view cookie(const http::Request& request, std::string_view name);

/// Sets a cookie that no script can read and no other site can send. It is Secure if the request came by HTTPS.
void set_cookie(http::Response& response, std::string_view name, std::string_view value, Duration lifetime,
                const http::Request& request, const Url& public_url);

void remove_cookie(http::Response& response, std::string_view name);

/// Whether the request has the header that the dashboard adds to each of its own.
bool says_dashboard(const http::Request& request);

/// Refuses a request that a browser sent for a page of another origin. SameSite is not enough: it lets a sibling
/// subdomain or another port through, and doesn't keep a form from signing a visitor in to its author's account.
Result<void> needs_own_origin(const http::Request& request, const Url& public_url);

}  // namespace atajo::api
