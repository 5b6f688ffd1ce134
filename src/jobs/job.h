#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/periodic.h"
#include "links/link.h"
#include "links/link_store.h"
#include "telemetry/metrics.h"

namespace atajo {

/// One bounded step of background work. It keeps its own place, and is safe to repeat after a failure.
using Job = std::function<Result<Next>(Deadline)>;

/// Runs a job on a thread of its own. A step that fails is reported, and tried again after the interval.
std::unique_ptr<Periodic> start_job(const std::string& name, Duration interval, Metrics& metrics, Job job);

/// A job that takes a step of `second` whenever `first` has nothing to do.
Job in_turn(Job first, Job second);

/// Runs a job on this thread until it has nothing more to do.
Result<void> finish_job(const Job& job);

/// The links among the records. One that can't be read is logged and left out, so that it holds up no other.
std::vector<Link> readable_links(std::span<const Record> records);
std::vector<Link> readable_links(std::span<const Change> changes);

}  // namespace atajo
