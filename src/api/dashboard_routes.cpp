#include "api/dashboard_routes.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/assets.h"
#include "api/pages/page.h"
#include "base/text.h"

namespace atajo::api {
namespace {

constexpr const char* dashboard_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self' blob:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

http::Response dashboard_reply(std::string_view media_type, const char* caching, std::string body) {
  return {.headers = {{"Content-Type", std::string(media_type)},
                      {"Cache-Control", caching},
                      {"Content-Security-Policy", dashboard_policy},
                      {"X-Content-Type-Options", "nosniff"},
                      {"Referrer-Policy", "same-origin"}},
          .body = std::move(body)};
}

/// Whether an Accept-Encoding names the coding, with a weight above zero.
bool accepts_coding(std::string_view header, std::string_view coding) {
  return std::ranges::any_of(split(header, ','), [&](std::string_view item) {
    const std::size_t weight = item.find(';');
    return equal_ignoring_case(trim(item.substr(0, weight)), coding) &&
           (weight == std::string_view::npos || item.find_first_of("123456789", weight) != std::string_view::npos);
  });
}

Result<http::Response> asset_reply(const http::Request& request, std::string_view name) {
  const std::span<const Asset> assets = dashboard_assets();
  const auto asset = std::ranges::find(assets, name, &Asset::name);
  if (asset == assets.end()) {
    return fail(Error::Kind::not_found, "not_found",
                "This version of the dashboard has no such file. Reload the page.");
  }
  const char* caching = name.contains('-') ? "public, max-age=31536000, immutable" : "public, max-age=86400";
  const auto reply = [&](std::string_view body, const char* coding) {
    http::Response response = dashboard_reply(asset->media_type, caching, std::string(body));
    response.headers.emplace_back("Vary", "Accept-Encoding");
    if (coding != nullptr) response.headers.emplace_back("Content-Encoding", coding);
    return response;
  };
  const std::string_view accepted = request.header("Accept-Encoding");
  if (!asset->brotli.empty() && accepts_coding(accepted, "br")) return reply(asset->brotli, "br");
  if (!asset->gzip.empty() && accepts_coding(accepted, "gzip")) return reply(asset->gzip, "gzip");
  return reply(asset->plain, nullptr);
}

}  // namespace

void add_dashboard_routes(Routes& routes, const std::string& example) {
  const auto page = [example](const Call& call) {
    return dashboard_reply("text/html; charset=utf-8", "no-cache",
                           fmt::format(fmt::runtime(dashboard_page()), fmt::arg("root", way_to_root(call.request.path)),
                                       fmt::arg("example", example)));
  };
  const auto asset = [](const Call& call) { return asset_reply(call.request, call.id); };
  const auto icon = [](const Call& call) { return asset_reply(call.request, "logo.svg"); };
  routes.push_back({.method = "GET", .path = "/", .serve = page, .lane = Lane::immediate});
  routes.push_back({.method = "GET", .path = "/-/app/{path}", .serve = page, .lane = Lane::immediate});
  routes.push_back({.method = "GET", .path = "/-/assets/{path}", .serve = asset, .lane = Lane::immediate});
  routes.push_back({.method = "GET", .path = "/favicon.ico", .serve = icon, .lane = Lane::immediate});
}

}  // namespace atajo::api
