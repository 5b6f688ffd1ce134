#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/time.h"

namespace atajo {

/// At most `count` in any `window`.
struct Rate {
  std::uint64_t count = 0;
  Duration window{};

  /// Reads "20/1h" or "6000/m".
  static Result<Rate> parse(std::string_view text);

  [[nodiscard]] std::string to_string() const;

  bool operator==(const Rate&) const = default;
};

}  // namespace atajo
