#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "base/text.h"
#include "base/time.h"

/// A target takes any bytes, and checks what must hold of whatever a parser makes of them.
namespace atajo::fuzz {

void fuzz_http(std::string_view input);
void fuzz_routes(std::string_view input);
void fuzz_spool(std::string_view input);
void fuzz_imports(std::string_view input);
void fuzz_blocklists(std::string_view input);
void fuzz_times(std::string_view input);
void fuzz_records(std::string_view input);

/// A property that didn't hold. It is no std::exception, or the server would catch it and answer 500.
struct Broken {
  const char* property;
};

inline void require(bool holds, const char* property) {
  if (!holds) throw Broken{property};
}

struct Check {
  char letter;
  void (*run)(std::string_view);
};

/// The input's first byte picks the check that gets the rest. Kept inputs rely on the letters.
inline void pick(std::string_view input, std::initializer_list<Check> checks) {
  for (const Check& check : checks) {
    if (input.starts_with(check.letter)) check.run(input.substr(1));
  }
}

inline constexpr Time today = std::chrono::sys_days(std::chrono::year(2027) / 1 / 5);

/// Removes the first line from `text`, and returns it.
inline std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

/// Whether it is printable ASCII without spaces, and so safe in any header.
inline bool is_visible(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c > ' ' && c < '\x7f'; });
}

/// Whether there is a value. An error goes into JSON replies, so it must be UTF-8.
template <typename T>
bool accepted(const Result<T>& result) {
  if (result) return true;
  const Error& error = result.error();
  require(!error.detail.empty() && is_utf8(error.detail) && is_utf8(error.field), "an error explains itself in UTF-8");
  return false;
}

/// The text in pieces whose sizes follow from its hash, so that a failure replays. Each has memory of its own, where
/// AddressSanitizer sees a read past its end.
inline std::vector<std::string> in_pieces(std::string_view text, bool whole_characters = false) {
  std::uint64_t dice = std::hash<std::string_view>()(text);
  const std::size_t longest = std::size_t{1} << (dice % 8);
  std::vector<std::string> pieces;
  while (!text.empty()) {
    dice = (dice * 6364136223846793005U) + 1;
    std::size_t size = 1 + ((dice >> 33U) % longest);
    while (whole_characters && size < text.size() && (text[size] & 0xc0) == 0x80) ++size;
    text.remove_prefix(pieces.emplace_back(text.substr(0, size)).size());
  }
  return pieces;
}

/// A folder of this process's own, for parsers that read only files.
inline const std::string& own_folder() {
  struct Folder {
    Folder() { require(mkdtemp(path.data()) != nullptr, "there is a folder for temporary files"); }
    ~Folder() { std::filesystem::remove_all(path); }
    std::string path = std::filesystem::temp_directory_path() / "atajo-fuzz-XXXXXX";
  };
  static const Folder folder;
  return folder.path;
}

/// Makes a file in that folder, and returns its path.
inline std::string file_of(std::string_view name, std::string_view bytes) {
  std::string path = own_folder() + '/' + std::string(name);
  // Some file systems would write a file that is overwritten through to the disk.
  std::filesystem::remove(path);
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

}  // namespace atajo::fuzz

#ifdef ATAJO_FUZZ_TARGET
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    atajo::fuzz::ATAJO_FUZZ_TARGET({data, size});
  } catch (const atajo::fuzz::Broken& broken) {
    // Standard error is closed, to be rid of the log's lines.
    std::printf("It is not true that %s.\n", broken.property);
    std::fflush(stdout);
    std::abort();
  }
  return 0;
}
#endif
