#include "base/csv_parser.h"

#include <csv.h>
#include <fmt/core.h>

#include <utility>

#include "base/text.h"

namespace atajo {

CsvParser::CsvParser(char delimiter) : parser_(std::make_unique<csv_parser>()) {
  csv_init(parser_.get(), CSV_REPALL_NL | CSV_STRICT_FINI);
  csv_set_delim(parser_.get(), static_cast<unsigned char>(delimiter));
  csv_set_blk_size(parser_.get(), 16 << 10);
}

CsvParser::~CsvParser() { csv_free(parser_.get()); }

Result<void> CsvParser::feed(std::string_view text, bool last, std::vector<CsvRow>& rows) {
  complete_ = &rows;
  bytes_in_row_ += text.size();
  const bool parsed = csv_parse(parser_.get(), text.data(), text.size(), on_cell, on_line_end, this) == text.size();
  if (!parsed || bytes_in_row_ > longest_row) {
    return invalid("invalid_file",
                   fmt::format("Row {} is longer than 1 MiB. Look for a \" that is never closed.", row_.number));
  }
  if (!last) return {};
  // A stray quote within a cell is only text, but one left open at the end has swallowed rows.
  csv_set_opts(parser_.get(), CSV_STRICT | CSV_STRICT_FINI);
  if (csv_fini(parser_.get(), on_cell, on_line_end, this) != 0) {
    return invalid("invalid_file",
                   fmt::format("Row {} opens a \" that is never closed. Close it or remove it.", row_.number));
  }
  return {};
}

void CsvParser::on_cell(void* text, std::size_t size, void* self) {
  static_cast<CsvParser*>(self)->row_.cells.emplace_back(trim({static_cast<const char*>(text), size}));
}

void CsvParser::on_line_end(int terminator, void* self) {
  CsvParser& parser = *static_cast<CsvParser*>(self);
  CsvRow& row = parser.row_;
  parser.bytes_in_row_ = 0;
  if (std::exchange(parser.after_return_, terminator == '\r') && terminator == '\n' && row.cells.empty()) return;
  CsvRow ended = std::exchange(row, {.number = row.number + 1});
  if (!std::ranges::all_of(ended.cells, &std::string::empty)) parser.complete_->push_back(std::move(ended));
}

}  // namespace atajo
