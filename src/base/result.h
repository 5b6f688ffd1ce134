#pragma once

#include <cstdint>
#include <expected>
#include <string>
#include <string_view>
#include <utility>

namespace atajo {

/// A failure that the caller, or the person behind it, can act on.
struct Error {
  enum class Kind : std::uint8_t {
    invalid,          ///< The input is wrong.
    unauthenticated,  ///< No valid key.
    forbidden,        ///< Not the caller's to do.
    not_found,
    conflict,     ///< Something else holds the name, or the same request is in flight.
    mismatch,     ///< A retry differs from the first request.
    limited,      ///< The caller has used up an allowance.
    unavailable,  ///< Our side failed; the same request may work later.
  };

  Kind kind;
  std::string_view code;  ///< A literal, which programs rely on: never rename one.
  std::string detail;     ///< Whole sentences that say what to do.
  std::string field;      ///< The input at fault, if one is.
};

template <typename T>
using Result = std::expected<T, Error>;
using Failure = std::unexpected<Error>;

inline Failure fail(Error::Kind kind, std::string_view code, std::string detail, std::string_view field = {}) {
  return Failure(Error{.kind = kind, .code = code, .detail = std::move(detail), .field = std::string(field)});
}

inline Failure invalid(std::string_view code, std::string detail, std::string_view field = {}) {
  return fail(Error::Kind::invalid, code, std::move(detail), field);
}

/// The detail is for the operator: it is logged or printed, and never sent to a client.
inline Failure unavailable(std::string detail) {
  return fail(Error::Kind::unavailable, "unavailable", std::move(detail));
}

/// Names the input at fault in the error of a parser that doesn't know it.
template <typename T>
Result<T> in_field(std::string_view field, Result<T> result) {
  if (!result) result.error().field = field;
  return result;
}

namespace detail {
template <typename T>
T unwrap(Result<T>& result) {
  return std::move(*result);
}
inline void unwrap(Result<void>& /*result*/) {}
}  // namespace detail

}  // namespace atajo

/// Yields the value of a Result, or returns its error from the enclosing function. Keep it out of braced
/// initialisers: g++ 12 doesn't destroy the members already built when it returns from within one.
#define TRY(...)                                                                 \
  ({                                                                             \
    auto tried_result = (__VA_ARGS__);                                           \
    if (!tried_result) return ::atajo::Failure(std::move(tried_result).error()); \
    ::atajo::detail::unwrap(tried_result);                                       \
  })
