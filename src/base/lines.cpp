#include "base/lines.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "base/decoder.h"

namespace atajo {

Result<void> read_lines(const Descriptor& file, std::string_view name,
                        FunctionRef<Result<void>(std::span<const std::string_view>)> take) {
  std::string piece(256 << 10, '\0');
  std::optional<Decoder> decoder;
  std::string text;
  std::vector<std::string_view> lines;
  bool after_return = false;
  for (bool last = false; !last;) {
    const ssize_t got = ::read(file.get(), piece.data(), piece.size());
    if (got < 0) return system_failure(fmt::format("read {}", name));
    last = got == 0;
    std::string_view bytes(piece.data(), static_cast<std::size_t>(got));
    if (!decoder) decoder = TRY(Decoder::open(bytes));
    if (decoder->encoding() == "UTF-8") {
      text += bytes;
    } else if (!decoder->decode(bytes, last, text)) {
      return invalid("invalid_encoding",
                     fmt::format("{} is not valid {}. Save it as UTF-8.", name, decoder->encoding()));
    }

    lines.clear();
    std::string_view rest = text;
    while (!rest.empty()) {
      const std::string_view line(rest.begin(),
                                  std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r'; }));
      if (line.size() == rest.size() && !last) break;
      if (!after_return || !rest.starts_with('\n')) lines.push_back(line.substr(0, longest_line));
      rest.remove_prefix(line.size());
      after_return = rest.starts_with('\r');
      if (!rest.empty()) rest.remove_prefix(1);
    }
    if (!lines.empty()) TRY(take(lines));
    text = std::string(rest.substr(0, longest_line));
  }
  return {};
}

}  // namespace atajo
