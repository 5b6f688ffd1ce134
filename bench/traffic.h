#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace atajo::bench {

/// What the load generator asks for, and which replies it accepts.
class Traffic {
 public:
  struct Options {
    std::string links;     ///< A CSV file of `short_code,long_url`, with that heading and no quoting.
    std::string visitors;  ///< A file with one visitor's headers on each line, separated by tabs.
    std::string key;       ///< If there is one, requests create links with it instead of following them.
    double zipf = 0;       ///< The exponent of the links' popularity, in the file's order. 0 makes them equal.
    bool close = false;
    bool check_locations = true;
    std::uint64_t seed = 0;
  };

  explicit Traffic(Options options);

  /// Writes a request, and returns the number of its link.
  std::size_t next(std::string& request);

  /// Throws if the reply's status is wrong, or, for one reply in 16, its Location.
  void check(std::size_t link, std::string_view reply);

  [[nodiscard]] std::uint64_t locations_checked() const { return locations_checked_; }

 private:
  std::size_t pick_link();

  Options options_;
  std::vector<std::string_view> links_;
  std::vector<std::string> visitors_;
  std::vector<double> popularity_;  ///< Running totals.
  std::mt19937_64 random_;
  std::uint64_t replies_ = 0;
  std::uint64_t locations_checked_ = 0;
};

}  // namespace atajo::bench
