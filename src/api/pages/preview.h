#pragma once

#include <string_view>

#include "http/message.h"

namespace atajo::api {

/// The page that shows where an active link leads. Its button goes through the short link, so going on is a click, and
/// meets any block made meanwhile.
http::Response preview_reply(const http::Request& request, std::string_view code, std::string_view destination);

}  // namespace atajo::api
