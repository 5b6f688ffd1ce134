#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace atajo {

/// A URL in the one spelling that Google Safe Browsing's "URLs and Hashing" gives it, for comparing with lists.
///
/// Escapes are undone however deeply they nest. The host is in lower case and Punycode, with no stray dots, and an
/// address is in its plain form. The path has no `.`, `..` or empty segment. The user name, port and fragment are gone.
/// The result is printable ASCII, and is for matching only: it may not lead where the URL does.
class CanonicalUrl {
 public:
  CanonicalUrl() = default;
  explicit CanonicalUrl(std::string_view url) { assign(url); }

  /// Takes any bytes, in linear time; without a scheme they are http. Reusing an object keeps its memory, so a URL
  /// whose host is an ASCII name then allocates nothing.
  void assign(std::string_view url);

  /// "http://a.example/b/c?d"
  [[nodiscard]] const std::string& text() const { return text_; }

  /// "a.example/b/c?d"
  [[nodiscard]] std::string_view without_scheme() const { return between(host_at_, text_.size()); }

  /// "a.example". It is empty for a URL that has none, such as a mailto: one.
  [[nodiscard]] std::string_view host() const { return between(host_at_, path_at_); }

  /// "/b/c" and "/b/c?d"
  [[nodiscard]] std::string_view path() const { return between(path_at_, query_at_); }
  [[nodiscard]] std::string_view path_and_query() const { return between(path_at_, text_.size()); }

  [[nodiscard]] bool host_is_address() const { return address_; }

  /// The texts under which Safe Browsing may list it, at most 30: each of up to five suffixes of the host, down to the
  /// registrable domain, joined to each of up to six prefixes of the path. There are none without a host.
  [[nodiscard]] std::vector<std::string> expressions() const;

 private:
  [[nodiscard]] std::string_view between(std::size_t from, std::size_t to) const {
    return std::string_view(text_).substr(from, to - from);
  }

  void append_host(std::string_view host);
  void append_path(std::string_view path);

  std::string text_;
  std::string unescaped_;
  std::size_t host_at_ = 0;
  std::size_t path_at_ = 0;
  std::size_t query_at_ = 0;
  bool address_ = false;
};

/// The end of `name` that one owner can register, by the Public Suffix List: "b.co.uk" of "a.b.co.uk", and
/// "a.github.io" of "www.a.github.io". A public suffix is its own. `name` is in lower case and Punycode, with no dot at
/// its end, and is not an address. Safe to call from any thread.
std::string_view registrable_domain(std::string_view name);

}  // namespace atajo
