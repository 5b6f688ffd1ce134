#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "http/message.h"
#include "links/caller.h"

namespace atajo::api {

/// One request, routed.
struct Call {
  const http::Request& request;
  Caller caller;  ///< Known only on Lane::identified.
  LinkKey link;   ///< What the path's {code} names.
  Deadline deadline;
};

enum class Lane : std::uint8_t {
  immediate,   ///< On the event loop, so it must not block.
  blocking,    ///< On the gateway's pool.
  identified,  ///< On the pool, after the key, if there is one, has been checked.
};

struct Route {
  static constexpr std::size_t usual_body = 1 << 20;
  static constexpr std::size_t large_body = 16 << 20;

  std::string_view method;  ///< GET serves HEAD too.
  std::string_view path;    ///< As the OpenAPI file spells it. {code} matches one segment.
  std::function<Result<http::Response>(const Call&)> serve;
  Lane lane = Lane::identified;
  std::size_t body_limit = usual_body;
  Duration budget = 5s;  ///< From its arrival to its deadline.
};

using Routes = std::vector<Route>;

}  // namespace atajo::api
