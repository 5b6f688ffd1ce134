#include "abuse/classifier/lexicon.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <string>
#include <vector>

#include "abuse/classifier/words.txt.h"
#include "base/text.h"

namespace atajo::lexicon {
namespace {

std::vector<std::string_view> section(std::string_view heading) {
  std::vector<std::string_view> words;
  bool inside = false;
  for (const std::string_view line : split(embedded::words_txt, '\n')) {
    if (line.starts_with('[')) {
      inside = line == heading;
    } else if (inside && !line.empty() && !line.starts_with('#')) {
      std::ranges::copy(split(line, ' '), std::back_inserter(words));
    }
  }
  return words;
}

/// Finds any of many words in a text, in one pass.
class WordSet {
 public:
  void add(std::string_view word) { by_start_[start(word)].emplace_back(word); }

  [[nodiscard]] bool contains(std::string_view word) const {
    return word.size() >= 2 && longest_at(word, 0) == word.size();
  }

  [[nodiscard]] int count_in(std::string_view text) const {
    int count = 0;
    for (std::size_t at = 0; at + 2 <= text.size();) {
      const std::size_t size = longest_at(text, at);
      count += size > 0 ? 1 : 0;
      at += std::max<std::size_t>(size, 1);
    }
    return count;
  }

 private:
  /// Shorter words turn up inside others by chance.
  static constexpr std::size_t shortest_fragment = 5;

  static std::size_t start(std::string_view text) {
    return static_cast<std::size_t>(((text[0] & 31) << 5) | (text[1] & 31));
  }

  [[nodiscard]] std::size_t longest_at(std::string_view text, std::size_t at) const {
    const std::string_view rest = text.substr(at);
    std::size_t longest = 0;
    for (const std::string& word : by_start_[start(rest)]) {
      if (word.back() != (word.size() <= rest.size() ? rest[word.size() - 1] : '\0') || !rest.starts_with(word))
        continue;
      const bool whole =
          (at == 0 || !is_letter(text[at - 1])) && (rest.size() == word.size() || !is_letter(rest[word.size()]));
      if (whole || word.size() >= shortest_fragment) longest = std::max(longest, word.size());
    }
    return longest;
  }

  std::array<std::vector<std::string>, 1024> by_start_;
};

/// One spelling for texts that look alike: without hyphens or doubled letters, and with one of each confusable set.
std::string outline(std::string_view text) {
  constexpr std::string_view confusable = "01345lq";
  constexpr std::string_view meant = "oieasig";
  std::string out;
  for (char c : text) {
    if (const std::size_t at = confusable.find(c); at != std::string_view::npos) c = meant[at];
    if (c == 'n' && out.ends_with('r')) {
      out.pop_back();
      c = 'm';
    }
    if (c != '-' && !out.ends_with(c)) out += c;
  }
  return out;
}

std::uint32_t letters_of(std::string_view text) {
  std::uint32_t letters = 0;
  for (const char c : text) letters |= 1U << (c & 31);
  return letters;
}

struct Lists {
  struct LongBrand {
    std::string outline;
    std::uint32_t letters = 0;
  };

  Lists() {
    for (const std::string_view word : section("[lures]")) lures.add(word);
    for (const std::string_view word : section("[brands]")) {
      brands.add(word);
      const std::string shape = outline(word);
      if (shape.size() >= 6 || (shape.size() == 5 && word.size() > 5)) outlines.add(shape);
      if (shape.size() >= 7) long_brands.push_back({.outline = shape, .letters = letters_of(shape)});
    }
    add_domains("[abused]", Domain::abused);
    add_domains("[cheap]", Domain::cheap);
    add_domains("[hosting]", Domain::hosting);
    add_domains("[publishing]", Domain::publishing);
    add_domains("[open]", Domain::open);
    add_domains("[shorteners]", Domain::shortener);
    add_domains("[known]", Domain::known);
  }

  void add_domains(std::string_view heading, Domain kind) {
    const std::vector<std::string_view> countries = section("[countries]");
    for (const std::string_view name : section(heading)) {
      if (!name.ends_with('*')) {
        domains.emplace(name, kind);
        continue;
      }
      for (const std::string_view country : countries) {
        domains.emplace(std::string(name.substr(0, name.size() - 1)).append(country), kind);
      }
    }
  }

  absl::flat_hash_map<std::string, Domain> domains;
  WordSet brands;
  WordSet lures;
  WordSet outlines;
  std::vector<LongBrand> long_brands;
};

const Lists& lists() {
  static const Lists all;
  return all;
}

bool is_near_brand(std::string_view word) {
  if (word.size() < 6) return false;
  const std::string shape = outline(word);
  const std::uint32_t letters = letters_of(shape);
  return std::ranges::any_of(lists().long_brands, [&](const Lists::LongBrand& brand) {
    const std::size_t edits = brand.outline.size() < 10 ? 1 : brand.outline.size() / 4;
    // The first three tests are cheap, and spare nearly every call of the last.
    return shape.starts_with(brand.outline.front()) &&
           std::max(shape.size(), brand.outline.size()) - std::min(shape.size(), brand.outline.size()) <= edits &&
           static_cast<std::size_t>(std::popcount(letters ^ brand.letters)) <= edits + 1 &&
           edit_distance(shape, brand.outline) <= edits;
  });
}

}  // namespace

Domain find_domain(std::string_view name) {
  const auto found = lists().domains.find(absl::string_view(name.data(), name.size()));
  return found == lists().domains.end() ? Domain::unlisted : found->second;
}

Mentions find_mentions(std::string_view text) {
  return {.brands = lists().brands.count_in(text), .lures = lists().lures.count_in(text)};
}

bool is_brand(std::string_view label) { return lists().brands.contains(label); }

bool imitates_brand(std::string_view label) {
  if (lists().brands.count_in(label) > 0) return false;
  return lists().outlines.count_in(outline(label)) > 0 || std::ranges::any_of(split(label, '-'), is_near_brand);
}

}  // namespace atajo::lexicon
