#include "telemetry/outage.h"

#include <utility>

#include "telemetry/log.h"

namespace atajo {

Outage::Outage(Metrics& metrics, std::string activity)
    : activity_(std::move(activity)),
      failures_(metrics.counter("atajo_failures_total", "Failures of a store, the disk or a queue, by activity.",
                                {{"activity", activity_}})) {}

void Outage::failed(const Error& error) {
  failures_.add();
  Deadline quiet_until = quiet_until_.load();
  if (!passed(quiet_until) || !quiet_until_.compare_exchange_strong(quiet_until, deadline_in(10s))) return;
  warned_ = true;
  log::warning("{} is failing: {}", activity_, error.detail);
}

void Outage::worked() {
  if (warned_.load(std::memory_order_relaxed) && warned_.exchange(false)) log::info("{} works again.", activity_);
}

}  // namespace atajo
