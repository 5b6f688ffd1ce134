#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace atajo {

struct Colour {
  std::uint8_t red = 0;
  std::uint8_t green = 0;
  std::uint8_t blue = 0;

  /// Three or six hexadecimal digits, with or without a `#`.
  static std::optional<Colour> parse(std::string_view text);
};

struct QrStyle {
  enum class Format : std::uint8_t { svg, png };

  /// How much of the code may be lost: about 7, 15, 25 or 30%.
  enum class Level : std::uint8_t { low, medium, quartile, high };

  Format format = Format::svg;
  std::size_t size = 512;  ///< Of each side, in pixels.
  std::size_t margin = 4;  ///< In modules.
  Colour colour;
  Colour background{.red = 255, .green = 255, .blue = 255};
  Level level = Level::medium;
};

/// The bytes of an image. It refuses, as `unscannable`, colours or a size that scanners could not read.
Result<std::string> draw_qr(std::string_view text, const QrStyle& style);

}  // namespace atajo
