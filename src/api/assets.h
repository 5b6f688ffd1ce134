#pragma once

#include <span>
#include <string_view>

/// The dashboard's files. web/build.js bundles them and writes the source that defines these functions.
namespace atajo::api {

struct Asset {
  std::string_view name;  ///< With a hash of its content, unless it is logo.svg or licences.txt.
  std::string_view media_type;
  std::string_view plain;
  std::string_view gzip;  ///< Like `brotli`, empty for a format that is compressed already.
  std::string_view brotli;
};

std::span<const Asset> dashboard_assets();

/// The HTML of every page: a format string, with {root} for the relative URL of the service and {example} for a
/// command.
std::string_view dashboard_page();

}  // namespace atajo::api
