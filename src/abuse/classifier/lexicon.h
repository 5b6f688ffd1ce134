#pragma once

#include <cstdint>
#include <string_view>

/// Look-ups in words.txt. Texts are in lower case.
namespace atajo::lexicon {

enum class Domain : std::uint8_t { unlisted, abused, cheap, hosting, publishing, open, shortener, known };

/// The list that has exactly this name.
Domain find_domain(std::string_view name);

struct Mentions {
  int brands = 0;
  int lures = 0;
};

Mentions find_mentions(std::string_view text);

bool is_brand(std::string_view label);

/// Whether a label of a host has a brand in it that is misspelt, or spelt with characters that look alike.
bool imitates_brand(std::string_view label);

}  // namespace atajo::lexicon
