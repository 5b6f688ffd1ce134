#pragma once

#include <functional>
#include <span>
#include <string>

#include "jobs/job.h"

namespace atajo {

/// A job that shows a consumer the latest version of every link, at least once: first by a scan, and from then on from
/// the change log. The consumer keeps its own place in the log, so that the place is lost only with what it took.
class LogFollower {
 public:
  struct Consumer {
    std::function<Result<void>(std::span<const Link>, Deadline)> take;

    /// "" asks for a scan.
    std::function<Result<std::string>(Deadline)> cursor;
    std::function<Result<void>(const std::string&, Deadline)> set_cursor;

    /// Called, if set, when changes were missed and a new scan is about to begin.
    std::function<Result<void>(Deadline)> start_again;
  };

  LogFollower(LinkStore& store, Consumer consumer) : store_(store), consumer_(std::move(consumer)) {}

  Result<Next> operator()(Deadline deadline);

 private:
  Result<Next> follow(const std::string& cursor, Deadline deadline);
  Result<void> scan(Deadline deadline);

  LinkStore& store_;
  Consumer consumer_;
  std::string log_before_scan_;  ///< So that the log supplies what changes during the scan. "" if none is under way.
  std::string scan_cursor_;
};

}  // namespace atajo
