#include <absl/strings/escaping.h>
#include <gtest/gtest.h>

#include "target.h"

namespace atajo::fuzz {
namespace {

/// Each line of a target's files is one input, with the escapes of C.
void replay(const std::string& name, void (*target)(std::string_view)) {
  const std::string stem = ATAJO_SOURCE_DIR "/tests/fuzz/inputs/" + name;
  for (const char* kind : {".seeds", ".faults", ".corpus"}) {
    const std::string path = stem + kind;
    std::ifstream file(path);
    EXPECT_TRUE(file.is_open()) << path;
    int number = 1;
    for (std::string line; std::getline(file, line); ++number) {
      if (line.empty() || line.starts_with('#')) continue;
      std::string input;
      ASSERT_TRUE(absl::CUnescape(line, &input)) << path << ':' << number;
      try {
        target(input);
      } catch (const Broken& broken) {
        ADD_FAILURE_AT(path.c_str(), number) << "It is not true that " << broken.property << '.';
      } catch (const std::exception& error) {
        ADD_FAILURE_AT(path.c_str(), number) << error.what();
      }
    }
  }
}

TEST(KeptInputs, KeepThePropertiesOfHttp) { replay("http", fuzz_http); }
TEST(KeptInputs, KeepThePropertiesOfRoutes) { replay("routes", fuzz_routes); }
TEST(KeptInputs, KeepThePropertiesOfTheSpool) { replay("spool", fuzz_spool); }
TEST(KeptInputs, KeepThePropertiesOfImports) { replay("imports", fuzz_imports); }
TEST(KeptInputs, KeepThePropertiesOfBlocklists) { replay("blocklists", fuzz_blocklists); }
TEST(KeptInputs, KeepThePropertiesOfTimes) { replay("times", fuzz_times); }
TEST(KeptInputs, KeepThePropertiesOfRecords) { replay("records", fuzz_records); }

}  // namespace
}  // namespace atajo::fuzz
