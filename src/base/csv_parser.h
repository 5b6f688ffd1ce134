#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

struct csv_parser;  // NOLINT(readability-identifier-naming): libcsv's.

namespace atajo {

struct CsvRow {
  std::size_t number = 0;          ///< From 1, counting empty rows, as a spreadsheet shows it.
  std::vector<std::string> cells;  ///< Without the white space around each.
};

/// Splits text into rows, a piece at a time. Lines may end in any way, and rows with nothing in them are left out.
class CsvParser {
 public:
  static constexpr std::size_t longest_row = 1 << 20;

  explicit CsvParser(char delimiter);
  CsvParser(const CsvParser&) = delete;
  CsvParser& operator=(const CsvParser&) = delete;
  ~CsvParser();

  /// Appends the rows that this piece completes. It fails where the rest can't be split reliably.
  Result<void> feed(std::string_view text, bool last, std::vector<CsvRow>& rows);

 private:
  static void on_cell(void* text, std::size_t size, void* self);
  static void on_line_end(int terminator, void* self);

  std::unique_ptr<csv_parser> parser_;
  CsvRow row_{.number = 1};
  std::vector<CsvRow>* complete_ = nullptr;
  std::size_t bytes_in_row_ = 0;
  bool after_return_ = false;
};

}  // namespace atajo
