#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "abuse/block.h"
#include "abuse/reputation/canonical.h"

/// How the entries of a list are compared with a destination. docs/abuse.md gives the rules.
namespace atajo {

/// A destination, made ready to look up in any number of lists. Reusing one keeps its memory.
class Probe {
 public:
  void assign(std::string_view url);

  [[nodiscard]] const CanonicalUrl& url() const { return url_; }

  /// The key of every domain and prefix that covers it, from the widest to the narrowest.
  [[nodiscard]] std::span<const std::uint64_t> keys() const { return keys_; }
  [[nodiscard]] std::uint64_t key(Block::Kind kind) const;

  /// The URL in lower case, without its scheme if it has a host, and otherwise whole.
  [[nodiscard]] std::string_view text() const { return text_; }

 private:
  CanonicalUrl url_;
  std::string text_;
  std::vector<std::uint64_t> keys_;
  std::size_t domains_ = 0;
};

/// The key of a domain that is already in its canonical form, as nearly all in a list are, found sooner than by a
/// Probe. Nothing for any other text.
std::optional<std::uint64_t> key_of_plain_domain(std::string_view text);

/// Expressions that are tried all at once, in a time that doesn't depend on how many they are.
class Patterns {
 public:
  static constexpr std::size_t most = 1000;

  static Result<void> check(std::string_view pattern);

  /// Each must have passed check(). No patterns give null.
  static Result<std::shared_ptr<const Patterns>> compile(std::span<const std::string> patterns);

  Patterns();
  ~Patterns();

  [[nodiscard]] bool match(const Probe& probe) const;

 private:
  struct Set;
  std::unique_ptr<Set> set_;
};

/// The entries of one list. A domain or a prefix is kept only as a 64-bit hash, whose seed is this process's secret.
struct EntrySet {
  absl::flat_hash_set<std::uint64_t> keys;
  std::shared_ptr<const Patterns> patterns;
};

}  // namespace atajo
