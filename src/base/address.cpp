#include "base/address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <initializer_list>
#include <vector>

#include "base/quantity.h"

namespace atajo {
namespace {

constexpr unsigned v4_offset = 12;

class Blocks {
 public:
  Blocks(std::initializer_list<std::string_view> texts) {
    for (const std::string_view text : texts) {
      if (const auto block = Cidr::parse(text)) blocks_.push_back(*block);
    }
  }

  [[nodiscard]] bool contain(const IpAddress& address) const {
    return std::ranges::any_of(blocks_, [&](const Cidr& block) { return block.contains(address); });
  }

 private:
  std::vector<Cidr> blocks_;
};

}  // namespace

IpAddress IpAddress::v4(std::uint32_t host_order) {
  IpAddress address;
  address.bytes[10] = address.bytes[11] = 0xff;
  for (unsigned i = 0; i < 4; ++i) address.bytes[v4_offset + i] = static_cast<std::uint8_t>(host_order >> (24 - 8 * i));
  return address;
}

std::optional<IpAddress> IpAddress::parse(std::string_view text) {
  std::array<char, INET6_ADDRSTRLEN> terminated{};
  if (text.size() >= terminated.size() || text.contains('\0')) return std::nullopt;
  std::ranges::copy(text, terminated.begin());
  IpAddress address = v4(0);
  const int parsed = text.contains(':') ? inet_pton(AF_INET6, terminated.data(), address.bytes.data())
                                        : inet_pton(AF_INET, terminated.data(), &address.bytes[v4_offset]);
  if (parsed != 1) return std::nullopt;
  return address;
}

bool IpAddress::is_v4() const { return std::equal(bytes.begin(), bytes.begin() + v4_offset, v4(0).bytes.begin()); }

bool IpAddress::is_loopback() const {
  static const Blocks loopback{"127.0.0.0/8", "::1"};
  return loopback.contain(*this);
}

bool IpAddress::is_private() const {
  static const Blocks private_use{"10.0.0.0/8",     "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10",
                                  "169.254.0.0/16", "fc00::/7",      "fe80::/10"};
  return private_use.contain(*this);
}

bool IpAddress::is_public() const {
  static const Blocks reserved{"0.0.0.0/8", "192.0.0.0/24", "198.18.0.0/15", "224.0.0.0/3", "2001::/32"};
  // Most of IPv6 is unassigned. Besides the global range there is only NAT64's.
  static const Blocks assigned{"0.0.0.0/0", "2000::/3", "64:ff9b::/96"};
  return assigned.contain(*this) && !is_loopback() && !is_private() && !reserved.contain(*this);
}

std::string IpAddress::to_string() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return is_v4() ? inet_ntop(AF_INET, &bytes[v4_offset], text.data(), text.size())
                 : inet_ntop(AF_INET6, bytes.data(), text.data(), text.size());
}

std::optional<Cidr> Cidr::parse(std::string_view text) {
  const std::size_t slash = text.find('/');
  const auto base = IpAddress::parse(text.substr(0, slash));
  if (!base) return std::nullopt;
  if (slash == std::string_view::npos) return Cidr{.base = *base};
  const unsigned width = text.contains(':') ? 128 : 32;
  const auto prefix = parse_integer<unsigned>(text.substr(slash + 1));
  if (!prefix || *prefix > width) return std::nullopt;
  return Cidr{.base = *base, .prefix = *prefix + 128 - width};
}

bool Cidr::contains(const IpAddress& address) const {
  const unsigned whole = prefix / 8;
  const unsigned bits = prefix % 8;
  return std::equal(base.bytes.begin(), base.bytes.begin() + whole, address.bytes.begin()) &&
         (bits == 0 || (base.bytes[whole] ^ address.bytes[whole]) >> (8 - bits) == 0);
}

}  // namespace atajo
