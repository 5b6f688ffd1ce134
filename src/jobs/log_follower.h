#pragma once

#include <functional>
#include <span>
#include <string>

#include "jobs/job.h"
#include "links/catalogue.h"

namespace atajo {

/// A job that shows a consumer the latest version of every link, at least once: first by a scan, and from then on from
/// the change log. Its place in the log is kept in the catalogue, so it is shared by all the processes that run it.
class LogFollower {
 public:
  struct Consumer {
    std::function<Result<void>(std::span<const Link>, Deadline)> take;

    /// Called, if set, when changes were missed and a new scan is about to begin.
    std::function<Result<void>(Deadline)> start_again;
  };

  LogFollower(LinkStore& store, Catalogue& catalogue, Feed feed, Consumer consumer)
      : store_(store), catalogue_(catalogue), feed_(feed), consumer_(std::move(consumer)) {}

  Result<Next> operator()(Deadline deadline);

 private:
  Result<Next> follow(const std::string& cursor, Deadline deadline);
  Result<void> scan(Deadline deadline);

  LinkStore& store_;
  Catalogue& catalogue_;
  Feed feed_;
  Consumer consumer_;
  std::string log_before_scan_;  ///< So that the log supplies what changes during the scan. "" if none is under way.
  std::string scan_cursor_;
};

}  // namespace atajo
