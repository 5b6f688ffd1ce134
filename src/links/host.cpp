#include "links/host.h"

#include <fmt/format.h>
#include <unicode/bytestream.h>
#include <unicode/idna.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <memory>

#include "base/quantity.h"
#include "base/text.h"

namespace atajo {
namespace {

const icu::IDNA& uts46() {
  static const std::unique_ptr<const icu::IDNA> idna([] {
    UErrorCode status = U_ZERO_ERROR;
    return icu::IDNA::createUTS46Instance(UIDNA_NONTRANSITIONAL_TO_ASCII | UIDNA_CHECK_BIDI | UIDNA_CHECK_CONTEXTJ,
                                          status);
  }());
  assert(idna);
  return *idna;
}

std::optional<std::string> to_punycode(const std::string& name) {
  // Browsers accept these.
  constexpr std::uint32_t tolerated = UIDNA_ERROR_EMPTY_LABEL | UIDNA_ERROR_LABEL_TOO_LONG |
                                      UIDNA_ERROR_DOMAIN_NAME_TOO_LONG | UIDNA_ERROR_LEADING_HYPHEN |
                                      UIDNA_ERROR_TRAILING_HYPHEN | UIDNA_ERROR_HYPHEN_3_4;
  std::string ascii;
  icu::StringByteSink sink(&ascii);
  icu::IDNAInfo info;
  UErrorCode status = U_ZERO_ERROR;
  uts46().nameToASCII_UTF8(name, sink, info, status);
  if (U_FAILURE(status) != 0 || (info.getErrors() & ~tolerated) != 0) return std::nullopt;
  return ascii;
}

bool is_forbidden(char c) { return c <= ' ' || c == '\x7f' || std::string_view("#%/:<>?@[\\]^|").contains(c); }

bool looks_like_number(std::string_view label) {
  if (label.starts_with("0x")) return label.find_first_not_of("0123456789abcdef", 2) == std::string_view::npos;
  return !label.empty() && std::ranges::all_of(label, is_digit);
}

std::optional<std::uint32_t> ipv4_number(std::string_view label) {
  if (label == "0x") return 0;
  if (label.starts_with("0x")) return parse_integer<std::uint32_t>(label.substr(2), 16);
  return parse_integer<std::uint32_t>(label, label.starts_with('0') ? 8 : 10);
}

/// As browsers read it: one to four numbers in any base, of which the last fills the bytes that are left.
std::optional<Host> parse_ipv4(std::string_view name) {
  const std::vector<std::string_view> labels = split(name, '.');
  if (labels.size() > 4) return std::nullopt;
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const std::size_t bits = i + 1 < labels.size() ? 8 : 32 - (8 * i);
    const auto number = ipv4_number(labels[i]);
    if (!number || std::uint64_t{*number} >> bits != 0) return std::nullopt;
    value = (value << bits) | *number;
  }
  const IpAddress address = IpAddress::v4(static_cast<std::uint32_t>(value));
  return Host{.text = address.to_string(), .address = address};
}

/// inet_ntop would end some addresses in dotted decimal, which a URL never does.
std::string bracketed(const IpAddress& address) {
  std::string text = ":";
  for (std::size_t i = 0; i < address.bytes.size(); i += 2) {
    text += fmt::format("{:x}:", (address.bytes[i] << 8) | address.bytes[i + 1]);
  }
  // The first of the longest runs of two or more zeros is left out.
  for (std::string_view run = ":0:0:0:0:0:0:0:0:"; run.size() > 3; run.remove_suffix(2)) {
    if (const std::size_t at = text.find(run); at != std::string::npos) {
      text.replace(at, run.size(), "::");
      break;
    }
  }
  if (!text.starts_with("::")) text.erase(0, 1);
  if (!text.ends_with("::")) text.pop_back();
  return "[" + text + "]";
}

}  // namespace

std::optional<Host> Host::parse(std::string_view input) {
  if (input.starts_with('[')) {
    if (!input.ends_with(']') || !input.contains(':')) return std::nullopt;
    const auto address = IpAddress::parse(input.substr(1, input.size() - 2));
    if (!address) return std::nullopt;
    return Host{.text = bracketed(*address), .address = address};
  }

  const std::string decoded = percent_decoded(input);
  auto ascii = is_ascii(decoded) ? ascii_lower(decoded) : to_punycode(decoded);
  if (!ascii || ascii->empty() || std::ranges::any_of(*ascii, is_forbidden)) return std::nullopt;
  Host host{.text = std::move(*ascii)};
  const std::string_view name = host.name();
  if (looks_like_number(name.substr(name.rfind('.') + 1))) return parse_ipv4(name);
  return host;
}

std::string_view Host::name() const {
  return std::string_view(text).substr(0, text.size() - (text.ends_with('.') ? 1 : 0));
}

std::string Host::shown() const {
  std::string unicode;
  icu::StringByteSink sink(&unicode);
  icu::IDNAInfo info;
  UErrorCode status = U_ZERO_ERROR;
  uts46().nameToUnicodeUTF8(text, sink, info, status);
  return unicode;
}

bool Host::is_loopback() const {
  return address ? address->is_loopback() : name() == "localhost" || name().ends_with(".localhost");
}

bool Host::is_private() const {
  if (address) return !address->is_public();
  constexpr std::array<std::string_view, 5> local{".localhost", ".localdomain", ".local", ".internal", ".home.arpa"};
  return !name().contains('.') ||
         std::ranges::any_of(local, [this](std::string_view suffix) { return name().ends_with(suffix); });
}

}  // namespace atajo
