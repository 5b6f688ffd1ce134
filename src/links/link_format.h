#pragma once

#include <string>

#include "links/link.h"
#include "links/link_store.h"

/// How a link is kept in a record. docs/storage.md describes the bytes.
namespace atajo {

inline RecordKey record_key(const LinkKey& key) {
  return {.kind = RecordKind::link, .domain = key.domain, .name = key.code};
}

std::string encode_marks(const Marks& marks);
Marks decode_marks(std::string_view bytes);

std::string encode_link(const Link& link);

/// Fails for a record that is damaged or needs a newer program.
Result<Link> decode_link(const Record& record);

}  // namespace atajo
