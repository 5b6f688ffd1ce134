#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <type_traits>

#include "base/result.h"
#include "base/time.h"

namespace atajo::testing {

/// The value of a result. An error ends the test with its detail.
template <typename T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(std::string(result.error().code) + ": " + result.error().detail);
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

/// The value of an optional. An empty one ends the test.
template <typename T>
T must(std::optional<T> optional) {
  if (!optional) throw std::runtime_error("expected a value");
  return std::move(*optional);
}

/// The error's code, or "ok".
template <typename T>
std::string code_of(const Result<T>& result) {
  return result ? "ok" : std::string(result.error().code);
}

inline Time at(std::string_view text) { return must(parse_time(text, BareDate::start_of_day)); }

/// A deadline that a working test never meets.
inline Deadline in_time() { return deadline_in(60s); }

/// Waits for a condition, and returns false if it never holds.
template <typename Condition>
bool eventually(Condition condition) {
  for (const Deadline deadline = deadline_in(20s); !condition(); std::this_thread::sleep_for(1ms)) {
    if (passed(deadline)) return false;
  }
  return true;
}

class ManualClock final : public Clock {
 public:
  [[nodiscard]] Time now() const override { return now_; }
  void set(Time time) { now_ = time; }
  void advance(Duration duration) { now_ = now_.load() + duration; }

 private:
  std::atomic<Time> now_ = at("2027-01-05T10:00:00Z");
};

/// An empty folder that is removed with the object.
class Scratch {
 public:
  Scratch() {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("can't make " + path_);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "atajo-test-XXXXXX";
};

/// A file of the public data sets, which are not part of the project: in $ATAJO_TEST_DATA. "" if it isn't there.
inline std::string data_set(std::string_view name) {
  const char* folder = std::getenv("ATAJO_TEST_DATA");
  const std::filesystem::path path = std::filesystem::path(folder == nullptr ? "" : folder) / name;
  return folder != nullptr && std::filesystem::exists(path) ? path.string() : "";
}

}  // namespace atajo::testing
