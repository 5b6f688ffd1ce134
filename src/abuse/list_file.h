#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "abuse/block.h"

namespace atajo {

struct EntrySet;

/// What reading a list's file came to.
struct ListSummary {
  std::size_t entries = 0;
  std::size_t bad_lines = 0;
  std::vector<std::string> first_bad_lines;  ///< Each says which line, and what is wrong with it.
  std::string checksum;                      ///< A digest of the file's lines, the same in every process.
};

struct ListFile {
  std::shared_ptr<const EntrySet> entries;
  ListSummary summary;
};

/// Reads a list as it is published: plain, a hosts file, Adblock's rules, or a feed of URLs or of CSV. A bad line is
/// counted and skipped. It fails for a file that is no list at all, such as an error page that a download left.
Result<ListFile> read_list_file(const std::string& path, Block::List list);

}  // namespace atajo
