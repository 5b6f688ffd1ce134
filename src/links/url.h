#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "links/host.h"

namespace atajo {

/// An absolute URL, read as WHATWG's URL standard reads it. Debian 12 has no library that does.
struct Url {
  std::string scheme;

  /// For http, https, ws, wss and ftp. What follows any other scheme is kept whole, escaped, in `path`.
  std::optional<Host> host;
  std::optional<std::uint16_t> port;  ///< Unless it is the scheme's own.
  std::string path;
  std::string query_and_fragment;  ///< With their `?` and `#`.

  /// Like an address bar, it takes a text without a scheme as https. It refuses a user name or password, which can
  /// hide the real host.
  static Result<Url> parse(std::string_view text);

  /// Printable ASCII only, so it is safe in a header.
  [[nodiscard]] std::string to_string() const;
};

}  // namespace atajo
