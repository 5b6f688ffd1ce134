#include "base/csv.h"

#include <csv.h>

namespace atajo {
namespace {

bool needs_guard(std::string_view cell) {
  return !cell.empty() && std::string_view("=+-@\t\r'").contains(cell.front());
}

}  // namespace

void append_csv_row(std::string& out, std::initializer_list<std::string_view> cells) {
  for (const std::string_view cell : cells) {
    const std::string text = (needs_guard(cell) ? "'" : "") + std::string(cell);
    if (text.find_first_of(",;\"\t\r\n") == std::string::npos) {
      out += text;
    } else {
      std::string quoted(csv_write(nullptr, 0, text.data(), text.size()), '\0');
      csv_write(quoted.data(), quoted.size(), text.data(), text.size());
      out += quoted;
    }
    out += ',';
  }
  out.back() = '\n';
}

std::string_view unguarded(std::string_view cell) {
  return cell.starts_with('\'') && needs_guard(cell.substr(1)) ? cell.substr(1) : cell;
}

}  // namespace atajo
