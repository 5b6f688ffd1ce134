#pragma once

#include "base/result.h"

namespace atajo {

/// For a cursor that no list gave out.
inline Failure invalid_cursor() {
  return invalid("invalid_parameter", "That cursor is not valid. Send the next_cursor of the page before, unchanged.",
                 "cursor");
}

}  // namespace atajo
