#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"

namespace atajo::api {

/// The parameters of a query string, decoded. One with an empty value counts as absent.
class Query {
 public:
  /// Refuses a parameter that is not `known`: a misspelt filter must not be taken for none.
  static Result<Query> parse(std::string_view text, std::initializer_list<std::string_view> known);

  static Failure must_be(std::string_view name, std::string_view expected);

  [[nodiscard]] std::vector<std::string> all(std::string_view name) const;

  /// "" if absent. It refuses one that is given twice.
  [[nodiscard]] Result<std::string> text(std::string_view name) const;

  /// A number from 1 to `most`.
  [[nodiscard]] Result<std::size_t> count(std::string_view name, std::size_t usual, std::size_t most) const;

 private:
  std::vector<std::pair<std::string, std::string>> parameters_;
};

}  // namespace atajo::api
