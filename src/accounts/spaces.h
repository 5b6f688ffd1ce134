#pragma once

#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/text.h"

namespace atajo {

/// Valid UTF-8 with one kind of space and none at its ends, so that every keyboard, and a paste, give the same text.
inline std::string with_plain_spaces(std::string_view text) {
  icu::UnicodeString units = icu::UnicodeString::fromUTF8(text);
  for (std::int32_t i = 0; i < units.length(); ++i) {
    if (u_charType(units.charAt(i)) == U_SPACE_SEPARATOR) units.setCharAt(i, u' ');
  }
  std::string plain;
  return std::string(trim(units.toUTF8String(plain)));
}

}  // namespace atajo
