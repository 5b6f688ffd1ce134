#include "visitors/proxies.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "base/text.h"
#include "telemetry/log.h"

namespace atajo {
namespace {

// No real chain is this long, and a header may hold thousands of entries.
constexpr unsigned max_hops = 32;

bool named(std::string_view name, std::string_view expected) {
  return name.size() == expected.size() && equal_ignoring_case(name, expected);
}

// Takes the last piece off `text`. Working from the right, a quote that the client left open can't swallow what a
// proxy appended.
std::string_view take_last(std::string_view& text, char separator) {
  bool quoted = false;
  std::size_t start = text.size();
  for (; start > 0 && (quoted || text[start - 1] != separator); --start) {
    const bool escaped = quoted && start > 1 && text[start - 2] == '\\';
    if (text[start - 1] == '"' && !escaped) quoted = !quoted;
  }
  const std::string_view piece = text.substr(start);
  text = text.substr(0, start == 0 ? 0 : start - 1);
  return trim(piece);
}

// The value of `for` in one element of a Forwarded header (RFC 7239).
std::string_view for_parameter(std::string_view element) {
  while (!element.empty()) {
    const std::string_view pair = take_last(element, ';');
    if (named(pair.substr(0, 4), "for=")) return pair.substr(4);
  }
  return {};
}

// An address, perhaps in quotes or brackets, perhaps with a port.
std::optional<IpAddress> parse_node(std::string_view node) {
  if (node.size() >= 2 && node.starts_with('"') && node.ends_with('"')) node = node.substr(1, node.size() - 2);
  if (node.starts_with('[')) {
    const std::size_t close = node.find(']');
    if (close == std::string_view::npos || (close + 1 < node.size() && node[close + 1] != ':')) return std::nullopt;
    return IpAddress::parse(node.substr(1, close - 1));
  }
  const std::size_t colon = node.find(':');
  return IpAddress::parse(colon == node.rfind(':') ? node.substr(0, colon) : node);
}

std::optional<Country> parse_country_header(std::string_view value) {
  // Cloudflare's code for Tor, where the address would only give the exit node's country.
  if (value == "T1") return Country();
  return Country::parse(value);
}

bool first_time(std::atomic<bool>& done) { return !done.load(std::memory_order_relaxed) && !done.exchange(true); }

}  // namespace

void Forwarding::Lines::add(std::string_view line) {
  if (count == lines.size()) {
    std::ranges::rotate(lines, lines.begin() + 1);
    --count;
  }
  lines[count++] = line;
}

void Forwarding::note(std::string_view name, std::string_view value) {
  if (named(name, "x-forwarded-for")) {
    x_forwarded_for_.add(value);
  } else if (named(name, "forwarded")) {
    forwarded_.add(value);
  } else if (named(name, "cf-ipcountry")) {
    cloudflare_country_ = trim(value);
  } else if (named(name, "cloudfront-viewer-country")) {
    cloudfront_country_ = trim(value);
  }
}

Result<AddressHeader> parse_address_header(std::string_view text) {
  if (named(text, "either")) return AddressHeader::either;
  if (named(text, "x-forwarded-for")) return AddressHeader::x_forwarded_for;
  if (named(text, "forwarded")) return AddressHeader::forwarded;
  return invalid("invalid_header", fmt::format("{} is not a header that gives a client's address. Write "
                                               "x-forwarded-for, forwarded or either.",
                                               quote(text)));
}

struct TrustedProxies::Warnings {
  std::atomic<bool> stranger;
  std::atomic<bool> disagreement;
};

TrustedProxies::TrustedProxies() : warnings_(std::make_shared<Warnings>()) {}

Result<TrustedProxies> TrustedProxies::parse(std::span<const std::string> entries, AddressHeader header) {
  TrustedProxies proxies;
  proxies.header_ = header;
  for (const std::string& text : entries) {
    const std::string_view entry = trim(text);
    if (named(entry, "loopback")) {
      proxies.loopback_ = true;
    } else if (named(entry, "private")) {
      proxies.private_ = true;
    } else if (const auto block = Cidr::parse(entry)) {
      proxies.blocks_.push_back(*block);
    } else {
      return invalid("invalid_proxy", fmt::format("{} is not a proxy's address. Write an IP address, a CIDR block such "
                                                  "as 10.0.0.0/8, loopback or private.",
                                                  quote(entry)));
    }
  }
  return proxies;
}

Origin TrustedProxies::origin(const IpAddress& peer, const Forwarding& forwarding) const {
  if (forwarding.x_forwarded_for_.count == 0 && forwarding.forwarded_.count == 0 &&
      forwarding.cloudflare_country_.empty() && forwarding.cloudfront_country_.empty()) {
    return {.address = peer};
  }
  if (!trusts(peer)) {
    if (first_time(warnings_->stranger)) {
      log::warning(
          "Ignoring the forwarding headers of a peer that isn't in server.trusted_proxies. If Atajo is behind a proxy, "
          "list it there, or all visitors will share its address and country.");
    }
    return {.address = peer};
  }

  Origin origin{.address = client(peer, forwarding)};
  const auto cloudflare = parse_country_header(forwarding.cloudflare_country_);
  const auto cloudfront = parse_country_header(forwarding.cloudfront_country_);
  // Each network passes the other's header on, so of two that differ one is the client's own.
  if (!cloudflare || !cloudfront || cloudflare == cloudfront) origin.country = cloudflare ? cloudflare : cloudfront;
  return origin;
}

std::optional<IpAddress> TrustedProxies::lone_client(const IpAddress& peer, const Forwarding& forwarding) const {
  if (!trusts(peer) && forwarding.x_forwarded_for_.count + forwarding.forwarded_.count > 0) return std::nullopt;
  const IpAddress address = origin(peer, forwarding).address;
  if (address.is_loopback() || address.is_private() || trusts(address)) return std::nullopt;
  return address;
}

bool TrustedProxies::trusts(const IpAddress& address) const {
  return (loopback_ && address.is_loopback()) || (private_ && address.is_private()) ||
         std::ranges::any_of(blocks_, [&](const Cidr& block) { return block.contains(address); });
}

IpAddress TrustedProxies::client(const IpAddress& peer, const Forwarding& forwarding) const {
  const auto by_list = [&] { return follow(peer, forwarding.x_forwarded_for_, AddressHeader::x_forwarded_for); };
  const auto by_standard = [&] { return follow(peer, forwarding.forwarded_, AddressHeader::forwarded); };
  if (header_ == AddressHeader::x_forwarded_for) return by_list();
  if (header_ == AddressHeader::forwarded || forwarding.x_forwarded_for_.count == 0) return by_standard();

  const IpAddress address = by_list();
  if (forwarding.forwarded_.count == 0 || address == by_standard()) return address;
  if (first_time(warnings_->disagreement)) {
    log::warning(
        "A request's X-Forwarded-For and Forwarded name different clients, so neither is believed. Set "
        "server.address_header to the one that your proxy writes.");
  }
  return peer;
}

IpAddress TrustedProxies::follow(IpAddress nearest, const Forwarding::Lines& header, AddressHeader syntax) const {
  unsigned hops = 0;
  for (std::size_t i = header.count; i-- > 0;) {
    for (std::string_view line = header.lines[i]; !line.empty();) {
      if (++hops > max_hops) return nearest;
      const std::string_view entry = take_last(line, ',');
      if (entry.empty()) continue;
      const auto address = parse_node(syntax == AddressHeader::forwarded ? for_parameter(entry) : entry);
      // Whatever is to the left of `unknown` was written by somebody unknown.
      if (!address) return nearest;
      nearest = *address;
      if (!trusts(nearest)) return nearest;
    }
  }
  return nearest;
}

}  // namespace atajo
