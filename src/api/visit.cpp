#include "api/visit.h"

#include <ranges>

#include "base/text.h"

namespace atajo::api {
namespace {

/// A QR code's URL carries the parameter `qr`, with or without a value.
bool marks_a_scan(std::string_view query) {
  return std::ranges::any_of(std::views::split(query, '&'), [](auto part) {
    const std::string_view parameter(part.begin(), part.end());
    return parameter == "qr" || parameter.starts_with("qr=");
  });
}

}  // namespace

Asked asked_by(const http::Request& request, const Domain& domain, std::string& buffer) {
  // The empty code is unknown without a lookup.
  if (domain.removed) return {};
  std::string_view path = request.path.substr(1);
  if (path.contains('%')) {
    buffer.clear();
    percent_decode(path, buffer);
    path = buffer;
  }
  // No code holds a plus or ends in punctuation, which a sentence may leave after the plus too.
  const std::string_view bare = path.substr(0, path.find_last_not_of("/.,;:!)") + 1);
  if (!bare.ends_with('+')) return {.code = path};
  return {.code = bare.substr(0, bare.size() - 1), .preview = request.method != "POST"};
}

bool is_prefetch(const http::Request& request) {
  return std::ranges::any_of(request.headers,
                             [](const http::Header& header) { return announces_prefetch(header.name, header.value); });
}

Visit visit_of(const http::Request& request, const Resolution& resolution, const TrustedProxies& proxies, Time now) {
  return {.time = now,
          .workspace = resolution.target.workspace,
          .domain = resolution.domain,
          .code = resolution.code,
          .origin = proxies.origin(request.peer, request.headers),
          .user_agent = request.header("User-Agent"),
          .referrer = request.header("Referer"),
          .prefetch = is_prefetch(request),
          .qr = marks_a_scan(request.query)};
}

}  // namespace atajo::api
