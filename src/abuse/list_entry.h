#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "abuse/block.h"

namespace atajo {

struct ListEntry {
  Block::Kind kind = Block::Kind::domain;
  std::string value;  ///< In its canonical form.

  bool operator==(const ListEntry&) const = default;
};

/// Reads a domain, a URL prefix or a pattern, as a person or a published list writes it. Without `kind` it goes by the
/// text's shape, and takes a name without a dot only after `*.`, so that a stray word can't block a whole top-level
/// domain.
Result<ListEntry> read_list_entry(std::string_view text, std::optional<Block::Kind> kind = {});

}  // namespace atajo
