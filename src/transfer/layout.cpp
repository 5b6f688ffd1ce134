#include "transfer/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/csv.h"
#include "base/text.h"

namespace atajo {
namespace {

/// Headings are compared by their letters alone, so "Short Code", "short_code" and "shortCode" are one.
std::string ImportRow::* field_named(std::string_view heading) {
  std::string name = ascii_lower(heading);
  std::erase_if(name, [](char c) { return !is_letter(c); });
  const auto among = [&](std::initializer_list<std::string_view> names) { return std::ranges::count(names, name) > 0; };
  if (among({"shortcode", "code", "shortid", "alias", "customalias", "slug", "keyword"})) return &ImportRow::code;
  if (among({"longurl", "url", "destination", "destinationurl", "target", "targeturl", "originalurl"}))
    return &ImportRow::url;
  if (among({"status"})) return &ImportRow::status;
  if (among({"expiresat", "expires", "expiry", "expirydate", "expiration", "expirationdate"}))
    return &ImportRow::expires_at;
  return nullptr;
}

bool is_web_url(std::string_view cell) {
  const std::string start = ascii_lower(cell.substr(0, 8));
  return start.starts_with("http://") || start.starts_with("https://");
}

Failure unreadable(std::string detail) { return invalid("invalid_file", std::move(detail)); }

}  // namespace

Result<Layout> Layout::find(std::string_view start) {
  if (trim(start).empty()) return unreadable("The file is empty.");
  if (trim(start).starts_with('{') || trim(start).starts_with("[{")) {
    return unreadable("The file looks like JSON. Import CSV with the columns short_code and long_url.");
  }

  // Excel's "sep=;" line needs no reading: it is a title like any other, and only the right delimiter finds a header.
  std::optional<Layout> earliest;
  std::size_t earliest_row = SIZE_MAX;
  for (const char delimiter : {',', ';', '\t', '|'}) {
    std::vector<CsvRow> rows;
    CsvParser parser(delimiter);
    TRY(parser.feed(std::string(start) + '\n', false, rows));
    Layout layout;
    layout.delimiter_ = delimiter;
    for (const CsvRow& row : rows) {
      if (row.number >= earliest_row) break;
      if (!TRY(layout.take_header(row)) && !layout.take_first_link(row)) continue;
      // With no header, nothing says that the rows above are a title and not links with a fault.
      if (layout.first_row_ == row.number) layout.first_row_ = start.starts_with("sep=") ? 2 : 1;
      earliest = layout;
      earliest_row = row.number;
    }
  }
  if (!earliest) {
    return unreadable(
        "No columns of codes and URLs were found. Start the file with the line short_code,long_url and "
        "put one link on each line after it.");
  }
  return *earliest;
}

Result<bool> Layout::take_header(const CsvRow& row) {
  std::vector<Field> fields(row.cells.size());
  std::ranges::transform(row.cells, fields.begin(), field_named);
  if (std::ranges::count(fields, &ImportRow::code) == 0 || std::ranges::count(fields, &ImportRow::url) == 0)
    return false;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const auto first = static_cast<std::size_t>(std::ranges::find(fields, fields[i]) - fields.begin());
    if (fields[i] != nullptr && first != i) {
      return unreadable(fmt::format("The columns {} and {} mean the same thing. Remove or rename one.",
                                    quote(row.cells[first]), quote(row.cells[i])));
    }
    if (fields[i] == nullptr && !row.cells[i].empty()) ignored_.push_back(row.cells[i]);
  }
  // A delimiter at the end of the header makes no column.
  for (std::size_t i = fields.size(); row.cells[i - 1].empty(); --i) fields.pop_back();
  columns_ = std::move(fields);
  first_row_ = row.number + 1;
  return true;
}

bool Layout::take_first_link(const CsvRow& row) {
  if (row.cells.size() < 2 || is_web_url(row.cells[0]) || !is_web_url(row.cells[1])) return false;
  columns_ = {&ImportRow::code, &ImportRow::url, &ImportRow::status, &ImportRow::expires_at};
  first_row_ = row.number;
  return true;
}

Result<ImportRow> Layout::read(const CsvRow& row) const {
  ImportRow fields;
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    const std::string& cell = row.cells[i];
    if (i >= columns_.size() && !cell.empty()) {
      // Dropping the extra cells would cut a URL short without a word.
      return invalid("invalid_row",
                     fmt::format("It has more cells than there are columns. Put a URL that contains {} in "
                                 "double quotes.",
                                 quote({&delimiter_, 1})));
    }
    const bool wanted = i < columns_.size() && columns_[i] != nullptr;
    // Notes may run over several lines, but lines that look like links were meant as rows.
    const std::string_view below = std::string_view(cell).substr(std::min(cell.find_first_of("\r\n"), cell.size()));
    if (wanted ? !below.empty() : below.contains(delimiter_) && below.contains("://")) {
      return invalid("invalid_row", "A cell holds a line break, so a stray \" may have joined it with the rows below.");
    }
    if (wanted) fields.*columns_[i] = unguarded(cell);
  }
  return fields;
}

}  // namespace atajo
