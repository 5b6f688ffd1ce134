#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/csv_parser.h"
#include "base/result.h"

namespace atajo {

/// One link as a file gives it, not yet checked.
struct ImportRow {
  std::string code;
  std::string url;
  std::string status;
  std::string expires_at;
};

/// Where a CSV file keeps each field.
class Layout {
 public:
  /// Finds the delimiter and the header, which may follow a title or be missing, in the start of a file.
  static Result<Layout> find(std::string_view start);

  [[nodiscard]] char delimiter() const { return delimiter_; }

  /// Rows with a lower number hold no link.
  [[nodiscard]] std::size_t first_row() const { return first_row_; }

  /// The headings of the columns that are not imported.
  [[nodiscard]] const std::vector<std::string>& ignored() const { return ignored_; }

  [[nodiscard]] Result<ImportRow> read(const CsvRow& row) const;

 private:
  using Field = std::string ImportRow::*;

  Result<bool> take_header(const CsvRow& row);
  bool take_first_link(const CsvRow& row);

  char delimiter_ = ',';
  std::size_t first_row_ = 1;
  std::vector<Field> columns_;  ///< Null for a column that is ignored.
  std::vector<std::string> ignored_;
};

}  // namespace atajo
