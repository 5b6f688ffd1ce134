#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/address.h"

namespace atajo {

/// The host of a URL, in the one spelling that WHATWG's URL standard gives it.
struct Host {
  std::string text;                  ///< Lower-case Punycode, dotted decimal, or IPv6 in brackets.
  std::optional<IpAddress> address;  ///< Set when the host is an address, however it was spelled.

  static std::optional<Host> parse(std::string_view input);

  /// The name without the dot that may end it, which changes nothing in DNS.
  [[nodiscard]] std::string_view name() const;

  /// In its own script, as a browser shows it.
  [[nodiscard]] std::string shown() const;

  [[nodiscard]] bool is_loopback() const;

  /// Whether it can mean something only inside one machine or network. No name is resolved to find out.
  [[nodiscard]] bool is_private() const;
};

}  // namespace atajo
