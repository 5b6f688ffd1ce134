#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "accounts/limits.h"
#include "http/message.h"
#include "visitors/proxies.h"

namespace atajo::api {

/// Keeps one client's guesses at codes from filling the store's queue. It never waits if the limits' limiter doesn't.
///
/// An address that may be a proxy's is never limited: one scanner behind it would lock out every visitor.
class ScanGuard {
 public:
  ScanGuard(const Limits& limits, const TrustedProxies& proxies) : limits_(limits), proxies_(proxies) {}

  /// The spent allowance, for describe_limit(), if this client may have no more codes looked up.
  [[nodiscard]] std::optional<Allowance> refusal(const http::Request& request) const { return spend(request, 0); }

  void note_unknown_code(const http::Request& request) const { std::ignore = spend(request, 1); }

 private:
  /// Some proxies name their client only in a header that we don't read, or just announce themselves.
  static bool shows_a_proxy(const http::Request& request) {
    static constexpr std::array<std::string_view, 6> signs{"X-Real-IP", "X-Forwarded-Proto", "X-Forwarded-Host",
                                                           "Via",       "CF-Connecting-IP",  "True-Client-IP"};
    return std::ranges::any_of(signs, [&](std::string_view name) { return request.find(name) != nullptr; });
  }

  [[nodiscard]] std::optional<Allowance> spend(const http::Request& request, std::uint64_t cost) const {
    static const std::optional<Account> nobody;
    Forwarding forwarding;
    for (const http::Header& header : request.headers) forwarding.note(header.name, header.value);
    const std::optional<IpAddress> address = proxies_.lone_client(request.peer, forwarding);
    if (!address || (*address == request.peer && shows_a_proxy(request))) return std::nullopt;
    Allowance allowance(&limits_, nobody, *address, {});
    return allowance.spend(Limit::unknown_codes, cost) ? std::nullopt : std::optional(allowance);
  }

  const Limits& limits_;
  const TrustedProxies& proxies_;
};

}  // namespace atajo::api
