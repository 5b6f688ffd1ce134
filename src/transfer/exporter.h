#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/function_ref.h"
#include "clicks/store.h"
#include "links/link_json.h"
#include "links/link_store.h"

namespace atajo {

enum class ExportFormat : std::uint8_t { csv, jsonl };

/// Takes each piece of the export, and the number of links so far.
using ExportSink = FunctionRef<Result<void>(std::string_view text, std::size_t links)>;

/// Streams every link, dead ones too: their codes must stay taken wherever the export is imported.
Result<void> export_links(LinkStore& store, ClickStore& clicks, const LinkJson& json, ExportFormat format, Time now,
                          ExportSink sink);

}  // namespace atajo
