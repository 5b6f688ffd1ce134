#include "transfer/csv_source.h"

#include <fmt/core.h>

#include <utility>

namespace atajo {
namespace {

constexpr std::size_t piece_size = 64 << 10;

}  // namespace

Result<CsvSource> CsvSource::open(Descriptor file, const std::string& encoding) {
  CsvSource source;
  source.file_ = std::move(file);
  const std::string bytes = TRY(source.read_bytes());
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xd0\xcf\x11\xe0")) {
    return invalid("invalid_file", "The file is a workbook or an archive. Save it as CSV, and import that.");
  }
  std::string_view start = bytes;
  source.decoder_ = TRY(Decoder::open(start, encoding));
  TRY(source.decode(start));
  if (source.text_.contains('\0')) {
    return invalid("invalid_file",
                   "The file holds NUL bytes, so it is not text in this encoding. If it is UTF-16 "
                   "without a byte-order mark, pass --encoding UTF-16LE.");
  }
  source.layout_ = TRY(Layout::find(source.text_));
  source.parser_ = std::make_unique<CsvParser>(source.layout_.delimiter());
  return source;
}

Result<void> CsvSource::read(std::vector<NumberedRow>& rows) {
  const Result<void> decoded = text_.empty() ? decode(TRY(read_bytes())) : Result<void>();
  std::vector<CsvRow> parsed;
  const Result<void> split = parser_->feed(std::exchange(text_, {}), at_end_ && decoded, parsed);
  for (const CsvRow& row : parsed) {
    if (row.number >= layout_.first_row()) rows.push_back({.number = row.number, .row = layout_.read(row)});
  }
  return decoded ? split : decoded;
}

Result<std::string> CsvSource::read_bytes() {
  std::string bytes = TRY(read_up_to(file_, piece_size, "the file"));
  at_end_ = bytes.size() < piece_size;
  bytes_read_ += bytes.size();
  return bytes;
}

Result<void> CsvSource::decode(std::string_view bytes) {
  const bool valid = decoder_.decode(bytes, at_end_, text_);
  for (const char c : text_) {
    if (c == '\r' || (c == '\n' && last_character_ != '\r')) ++line_;
    last_character_ = c;
  }
  if (valid) return {};
  return invalid("invalid_encoding",
                 fmt::format("Line {} is not valid {}. Name the file's encoding: for one saved by Excel, --encoding "
                             "windows-1252 is the likely cure.",
                             line_, decoder_.encoding()));
}

}  // namespace atajo
