#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "links/link.h"

/// The key to one anonymous link. It names its link, so that checking it needs no index, and the link keeps its hash.
namespace atajo::manage_token {

inline constexpr std::string_view prefix = "atm_";

/// `seed` is a digest that nobody else can know.
std::string make(const LinkKey& key, std::string_view seed);

std::string hash_of(std::string_view token);

/// The link that a token claims to be for.
std::optional<LinkKey> link_of(std::string_view token);

}  // namespace atajo::manage_token
