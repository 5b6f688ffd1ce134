#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "base/result.h"
#include "base/time.h"

namespace atajo {

/// Asks an outside service that the operator named, never a link's destination. Safe to call from any thread.
class HttpClient {
 public:
  static constexpr std::size_t largest_body = 256 << 10;

  struct Reply {
    unsigned status = 0;
    std::string content_type;
    std::string body;
  };

  using Done = std::function<void(Result<Reply>)>;

  /// Drops the requests in progress without calling them back.
  virtual ~HttpClient() = default;

  /// Starts a GET and never waits, not even for DNS. `done` is called once, on any thread and perhaps before this
  /// returns, and must not block. A redirect is not followed. No error repeats the URL, which may hold a key.
  virtual void get(std::string url, Deadline deadline, Done done) = 0;
};

}  // namespace atajo
