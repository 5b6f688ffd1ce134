#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace atajo {

/// A count that only grows. Threads add to cache lines of their own, so it is fit for the fast lane.
class Counter {
 public:
  void add(std::uint64_t amount = 1) { cells_[own_cell()].value.fetch_add(amount, std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t value() const;

 private:
  static constexpr std::size_t cell_count = 32;

  struct alignas(64) Cell {
    std::atomic<std::uint64_t> value;
  };

  static std::size_t own_cell() {
    static std::atomic<std::size_t> threads;
    thread_local const std::size_t cell = threads++ % cell_count;
    return cell;
  }

  std::array<Cell, cell_count> cells_{};
};

/// The metrics of one process. Safe to call from any thread. Names are public: never rename one.
class Metrics {
 public:
  /// Values must come from a fixed set, never from users' text.
  using Labels = std::vector<std::pair<std::string, std::string>>;

  Metrics();
  ~Metrics();

  /// The same name and labels give the same counter. This takes a lock, so hot paths keep the reference.
  Counter& counter(const std::string& name, const std::string& help, const Labels& labels = {});

  /// `read` runs at each render(), on its thread; what it refers to must outlive the last one.
  void gauge(const std::string& name, const std::string& help, std::function<double()> read, const Labels& labels = {});

  /// The sum of the series of that name which have all of `labels`.
  [[nodiscard]] double total(const std::string& name, const Labels& labels = {}) const;

  /// Prometheus's text format.
  [[nodiscard]] std::string render() const;

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace atajo
