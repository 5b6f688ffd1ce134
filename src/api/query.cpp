#include "api/query.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/quantity.h"
#include "base/text.h"

namespace atajo::api {
namespace {

std::string form_decoded(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '+', ' ');
  return percent_decoded(spaced);
}

}  // namespace

Result<Query> Query::parse(std::string_view text, std::initializer_list<std::string_view> known) {
  Query query;
  for (const std::string_view pair : split(text, '&')) {
    if (pair.empty()) continue;
    const std::size_t equals = pair.find('=');
    std::string name = form_decoded(pair.substr(0, equals));
    std::string value = equals == std::string_view::npos ? "" : form_decoded(pair.substr(equals + 1));
    if (std::ranges::count(known, name) == 0) {
      return invalid("invalid_parameter",
                     fmt::format("{} is not a parameter of this call. Did you mean '{}'? The parameters are: {}.",
                                 quote(name), nearest(name, known), fmt::join(known, ", ")),
                     printable(name));
    }
    if (!is_utf8(value) || value.contains('\0')) return must_be(name, "percent-encoded UTF-8, without NUL");
    if (!value.empty()) query.parameters_.emplace_back(std::move(name), std::move(value));
  }
  return query;
}

Failure Query::must_be(std::string_view name, std::string_view expected) {
  return invalid("invalid_parameter", fmt::format("{} must be {}.", name, expected), name);
}

std::vector<std::string> Query::all(std::string_view name) const {
  std::vector<std::string> values;
  for (const auto& [key, value] : parameters_) {
    if (key == name) values.push_back(value);
  }
  return values;
}

Result<std::string> Query::text(std::string_view name) const {
  const std::vector<std::string> values = all(name);
  if (values.size() > 1) return must_be(name, "given only once");
  return values.empty() ? "" : values.front();
}

Result<std::size_t> Query::count(std::string_view name, std::size_t usual, std::size_t most) const {
  const std::string given = TRY(text(name));
  const std::size_t number = given.empty() ? usual : parse_integer<std::size_t>(given).value_or(0);
  if (number == 0 || number > most) return must_be(name, fmt::format("a whole number from 1 to {}", most));
  return number;
}

}  // namespace atajo::api
