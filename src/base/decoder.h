#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"

struct UConverter;

namespace atajo {

/// Turns the bytes of a file into UTF-8, a piece at a time. It guesses nothing.
class Decoder {
 public:
  /// The encoding is the one that a byte-order mark at `start` says, or else `encoding`. Removes the mark.
  static Result<Decoder> open(std::string_view& start, const std::string& encoding = "UTF-8");

  /// Appends the text to `out`. False means bytes that aren't valid; `out` then ends just before them.
  [[nodiscard]] bool decode(std::string_view bytes, bool last, std::string& out);

  [[nodiscard]] const std::string& encoding() const { return encoding_; }

 private:
  struct Close {
    void operator()(UConverter* converter) const;
  };

  std::string encoding_;
  std::unique_ptr<UConverter, Close> converter_;
};

/// A whole text in UTF-8, or in what its byte-order mark says.
Result<std::string> decode_text(std::string_view bytes);

}  // namespace atajo
