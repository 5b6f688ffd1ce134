#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace atajo {

/// An IPv4 or IPv6 address. IPv4 is held in its mapped form (::ffff:a.b.c.d), so both spellings are one address.
struct IpAddress {
  std::array<std::uint8_t, 16> bytes{};

  static IpAddress v4(std::uint32_t host_order);

  /// Reads dotted decimal, or IPv6 without brackets.
  static std::optional<IpAddress> parse(std::string_view text);

  [[nodiscard]] bool is_v4() const;
  [[nodiscard]] bool is_loopback() const;

  /// In a range set aside for private networks or for one link.
  [[nodiscard]] bool is_private() const;

  /// Reachable across the internet: not loopback, private, unspecified, multicast or reserved.
  [[nodiscard]] bool is_public() const;

  [[nodiscard]] std::string to_string() const;

  bool operator==(const IpAddress&) const = default;
};

/// A block of addresses.
struct Cidr {
  IpAddress base;
  unsigned prefix = 128;  ///< In bits of the 128-bit form.

  /// Reads "10.0.0.0/8", "fc00::/7", or a single address.
  static std::optional<Cidr> parse(std::string_view text);

  [[nodiscard]] bool contains(const IpAddress& address) const;
};

}  // namespace atajo
