#pragma once

#include <cstddef>
#include <memory>

#include "abuse/reputation/http_client.h"

namespace atajo::curl {

/// Any more requests in progress fail at once.
inline constexpr std::size_t most_requests = 256;

/// An HttpClient with one thread of its own, which keeps connections open and shares them where HTTP/2 allows. It
/// checks certificates against the system's, and honours `https_proxy` and `no_proxy`.
Result<std::unique_ptr<HttpClient>> open_client();

}  // namespace atajo::curl
