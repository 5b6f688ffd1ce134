#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace atajo {

/// Only this many bytes of a Referer are read, so there is no need to keep more.
inline constexpr std::size_t max_referrer_size = 320;

/// The host of a Referer, or the app of an `android-app://` one: lower-case ASCII of at most 253 bytes, without
/// credentials, port or trailing dot. An empty header gives `direct` and an unreadable one `unknown`; no host gives
/// `direct` or `other`. The answer is a literal or a view of `buffer`, which a caller reuses to avoid allocating.
std::string_view referrer_host(std::string_view header, std::string& buffer);

}  // namespace atajo
