#pragma once

#include "jobs/job.h"
#include "links/cache.h"

/// What every process that redirects does for its own cache.
namespace atajo {

/// Applies the change log from its present end on. Make it before the cache is first filled, or it misses changes.
Result<Job> follow_changes(LinkStore& store, LinkCache& cache, const Clock& clock, Metrics& metrics, Deadline deadline);

/// Loads the active links until there are no more or the cache is full, then stops.
Job warm_cache(LinkStore& store, LinkCache& cache, const Clock& clock);

}  // namespace atajo
