#pragma once

#include <string>

#include "app/settings.h"

/// The commands that do one thing and end. Each returns its exit code, and works while a server runs on the same data.
namespace atajo {

struct ImportRequest {
  std::string file;  ///< "-" is standard input.
  std::string user = "admin";
  std::string encoding = "UTF-8";
  bool dry_run = false;
};

/// 0 when every row is in, and 1 when some were refused.
Result<int> import_file(const Settings& settings, const ImportRequest& request);

/// `format` is csv or jsonl.
Result<int> export_all(const Settings& settings, const std::string& format);

/// Writes to standard output at once, and fails if that is closed or full.
Result<void> print(std::string_view text);

}  // namespace atajo
