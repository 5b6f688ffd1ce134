#pragma once

#include "abuse/list_sources.h"
#include "abuse/reputation/reputation.h"
#include "abuse/review_store.h"
#include "jobs/job.h"
#include "links/repository.h"

/// What the `worker` role does against abuse. Each job keeps its place in the review store, and takes up from there
/// after a restart.
namespace atajo {

struct AbuseWork {
  LinkStore& store;
  LinkRepository& links;
  ReviewStore& reviews;
  const Lists& lists;
  Blocks& blocks;
  Reputation* reputation;  ///< Null if there is none.
  const Clock& clock;
  Metrics& metrics;
};

/// Follows the change log into the review queue, and into the queue for the reputation service. The marks are written
/// with the links themselves, so a creation needs neither queue and none is lost.
Job keep_review_queue(const AbuseWork& work);

/// Asks the reputation service about the queued links. It blocks those that are listed, and frees those that no longer
/// are. It needs a service.
Job recheck_reputation(const AbuseWork& work);

/// After a list has changed, notes on each link whether it is blocked, so that lists of links can filter by that.
/// Redirects don't wait for it. A step reads one page and then rests.
Job sweep_after_list_changes(const AbuseWork& work);

/// Does the same once in each `interval`, and queues every link that is in use for the reputation service, no faster
/// than that answers.
Job sweep_regularly(const AbuseWork& work, Duration interval);

/// Tells the change log, and so the audit log, of each list's file whose contents differ from those it last heard of.
Job log_list_files(const AbuseWork& work, const ListFiles& files);

}  // namespace atajo
