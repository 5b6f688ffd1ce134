#pragma once

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "backends/sqlite/clicks/store.h"
#include "base/crypto.h"
#include "clicks/click.h"
#include "clicks/store.h"
#include "support/testing.h"
#include "telemetry/metrics.h"

namespace atajo::testing {

inline constexpr auto ours = static_cast<WorkspaceId>(1);
inline constexpr auto theirs = static_cast<WorkspaceId>(2);

/// Makes pages, summaries and folds of many steps out of a few dozen clicks.
inline constexpr sqlite::ClickLayout tiny_layout{
    .page_links = 3, .shared_cells = 4, .page_cells = 6, .rollup_cells = 5, .fold_width = 2, .fold_cells = 8};

/// A copy that lasts, for clicks to borrow.
inline std::string_view lasting(std::string text) {
  static std::set<std::string> texts;
  return *texts.insert(std::move(text)).first;
}

inline Click click_on(std::string_view code, Time time, std::string_view referrer = "direct") {
  return {.time = time, .workspace = ours, .code = code, .labels = {{"ES", referrer, "mobile", "Chrome", "Android"}}};
}

/// From a new source, numbered from 0.
inline Batch batch_of(std::vector<Click> clicks) {
  for (std::size_t i = 0; i < clicks.size(); ++i) clicks[i].number = i;
  return {.source = lasting(random_bytes(source_size)), .clicks = std::move(clicks)};
}

inline ClickedLink our_link(std::string code) { return {.workspace = ours, .key = {.code = std::move(code)}}; }

inline void fold_fully(ClickStore& store) {
  while (must(store.fold(in_time()))) {
  }
}

/// The value of one series, such as `name{label="value"}`.
inline double metric(const Metrics& metrics, const std::string& series) {
  const std::string text = metrics.render();
  const std::size_t found = text.find("\n" + series + " ");
  if (found == std::string::npos) throw std::runtime_error("no metric " + series);
  return std::stod(text.substr(found + series.size() + 2));
}

inline std::vector<std::string> segments_in(const std::string& folder) {
  std::set<std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".clicks") paths.insert(entry.path());
  }
  return {paths.begin(), paths.end()};
}

/// Runs `work` as if the disk filled up when any file reached that size.
template <typename Work>
auto with_file_size_limit(rlim_t bytes, Work work) {
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{.rlim_cur = bytes, .rlim_max = usual.rlim_max};
  const auto usual_handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  auto result = work();
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, usual_handler);
  return result;
}

/// An empty place for a click store, which any number of handles may open.
class StorePlace {
 public:
  virtual ~StorePlace() = default;
  virtual std::unique_ptr<ClickStore> open(const Retention& retention, const ReferrerLimits& limits,
                                           const Clock& clock) = 0;
};

class SqlitePlace final : public StorePlace {
 public:
  explicit SqlitePlace(const sqlite::ClickLayout& layout = {}) : layout_(layout) {}

  std::unique_ptr<ClickStore> open(const Retention& retention, const ReferrerLimits& limits,
                                   const Clock& clock) override {
    const sqlite::ClickStoreOptions options{
        .path = path(), .retention = retention, .referrers = limits, .layout = layout_};
    return must(sqlite::open_click_store(options, clock, metrics_));
  }

  [[nodiscard]] std::string path() const { return folder_ / "clicks.db"; }

 private:
  Scratch folder_;
  Metrics metrics_;
  sqlite::ClickLayout layout_;
};

/// A kind of store that must keep the contract. Every suite that takes one runs on all of backends().
struct Backend {
  std::string name;
  std::unique_ptr<StorePlace> (*make_place)();
};

inline void PrintTo(const Backend& backend, std::ostream* out) { *out << backend.name; }

inline std::vector<Backend> backends() {
  return {{"Sqlite", []() -> std::unique_ptr<StorePlace> { return std::make_unique<SqlitePlace>(); }},
          {"SqliteWithTinyPages",
           []() -> std::unique_ptr<StorePlace> { return std::make_unique<SqlitePlace>(tiny_layout); }}};
}

}  // namespace atajo::testing
