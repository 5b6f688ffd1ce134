#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "abuse/classifier/site.h"

namespace atajo {

/// What is measured of a URL. Models refer to these by number, so any change needs a new version of their format.
enum class Trait : std::uint8_t {
  address,
  port,
  hosting,
  publishing,
  abused_suffix,
  cheap_suffix,
  country_suffix,
  new_suffix,
  org_suffix,
  official_suffix,
  punycode,
  owner_size,
  owner_digits,
  subdomains,
  subdomain_size,
  subdomain_digits,
  hyphens,
  name_switches,
  consonant_run,
  consonant_share,
  rare_letters,
  brand_in_owner,
  brand_in_subdomain,
  brand_imitated,
  suffix_in_name,
  name_lures,
  path_size,
  depth,
  query_size,
  path_digits,
  path_switches,
  longest_token,
  path_words,
  script,
  document,
  site_internals,
  brand_in_path,
  path_lures,
  mail_address,
  inner_url,
  count,
};

/// A URL as a model sees it. The scheme, a leading www and a final slash are left out: in training data they tell
/// which list a URL came from, and nothing about the URL.
struct UrlFeatures {
  static constexpr std::size_t trait_count = static_cast<std::size_t>(Trait::count);

  /// The places in a table of weights. Every 16-bit number is one.
  using Grams = std::vector<std::uint16_t>;
  static constexpr std::size_t gram_places = 1 << 16;
  static constexpr std::size_t alphabet = 27;

  /// Reads only the start of a long path and query. `site` is the URL's, and not exempt.
  static UrlFeatures of(const Url& url, const UrlSite& site);

  std::uint8_t& operator[](Trait trait) { return traits[static_cast<std::size_t>(trait)]; }
  std::uint8_t operator[](Trait trait) const { return traits[static_cast<std::size_t>(trait)]; }

  std::array<std::uint8_t, trait_count> traits{};
  Grams name;          ///< Hashes of every 2 to 5 characters of the labels that the owner chose.
  Grams path;          ///< Of every 3 to 5 characters of the path and query.
  Grams name_letters;  ///< Every three letters in a row, numbered in base 27. 0 is the edge of a word.
  Grams path_letters;
};

}  // namespace atajo
