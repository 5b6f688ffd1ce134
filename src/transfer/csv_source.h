#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/decoder.h"
#include "base/file.h"
#include "transfer/layout.h"

namespace atajo {

struct NumberedRow {
  std::size_t number = 0;
  Result<ImportRow> row;
};

/// The links of a CSV file, read a piece at a time, so that a file or a pipe of any size takes the same memory.
class CsvSource {
 public:
  /// Reads the start of the file to find its layout. A byte-order mark overrules `encoding`.
  static Result<CsvSource> open(Descriptor file, const std::string& encoding);

  /// Appends the rows of the next piece. After a failure, `rows` has those before the fault.
  Result<void> read(std::vector<NumberedRow>& rows);

  [[nodiscard]] bool done() const { return at_end_ && text_.empty(); }
  [[nodiscard]] std::uint64_t bytes_read() const { return bytes_read_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }

 private:
  Result<std::string> read_bytes();
  Result<void> decode(std::string_view bytes);

  Descriptor file_;
  Decoder decoder_;
  Layout layout_;
  std::unique_ptr<CsvParser> parser_;
  std::string text_;  ///< Decoded, and not yet parsed.
  std::size_t line_ = 1;
  char last_character_ = '\0';
  std::uint64_t bytes_read_ = 0;
  bool at_end_ = false;
};

}  // namespace atajo
