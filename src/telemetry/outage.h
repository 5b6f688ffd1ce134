#pragma once

#include <atomic>
#include <string>

#include "base/result.h"
#include "base/time.h"
#include "telemetry/metrics.h"

namespace atajo {

/// Reports the failures of one activity without flooding the log: it counts every one in atajo_failures_total, warns
/// at most every ten seconds, and says when the activity works again. Safe to call from any thread.
class Outage {
 public:
  Outage(Metrics& metrics, std::string activity);

  void failed(const Error& error);
  void worked();

  /// Calls one of the two, and returns whether the result holds a value.
  template <typename T>
  bool note(const Result<T>& result) {
    result ? worked() : failed(result.error());
    return result.has_value();
  }

 private:
  const std::string activity_;
  Counter& failures_;
  std::atomic<bool> warned_ = false;
  std::atomic<Deadline> quiet_until_;
};

}  // namespace atajo
