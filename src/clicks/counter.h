#pragma once

#include <string>

#include "base/periodic.h"
#include "base/time.h"
#include "clicks/spool.h"
#include "clicks/store.h"
#include "telemetry/metrics.h"
#include "telemetry/outage.h"

namespace atajo {

/// The work of the `analytics` role: a thread that moves clicks from the spool to the store, and keeps the store
/// folded.
class ClickCounter {
 public:
  /// The folder must exist. What it is given must outlive it.
  ClickCounter(std::string spool_folder, ClickStore& store, const Clock& clock, Metrics& metrics);

 private:
  Next step();
  Result<bool> count();
  Result<bool> fold();

  ClickStore& store_;
  SpoolReader spool_;
  Time marked_complete_;
  Counter& counted_;
  Counter& repeated_;
  Outage counting_;
  Outage folding_;
  Periodic thread_;
};

}  // namespace atajo
