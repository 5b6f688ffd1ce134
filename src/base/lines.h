#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "base/file.h"
#include "base/function_ref.h"

namespace atajo {

/// A longer line is cut to this, so that a file without line ends takes no more memory than any other.
inline constexpr std::size_t longest_line = 64 << 10;

/// Shows `take` a file's lines as they arrive, without their ends, which may be of any kind. The text is UTF-8, or what
/// its byte-order mark says. UTF-8 is not checked, so that one bad line need not cost the others. `name` is for errors.
Result<void> read_lines(const Descriptor& file, std::string_view name,
                        FunctionRef<Result<void>(std::span<const std::string_view>)> take);

}  // namespace atajo
