#include "jobs/log_follower.h"

#include "telemetry/log.h"

namespace atajo {
namespace {

/// Codes are random, so each transaction rewrites much of an index however few links it holds.
constexpr std::size_t followed_at_once = 10'000;

}  // namespace

Result<Next> LogFollower::operator()(Deadline deadline) {
  const std::string cursor = TRY(consumer_.cursor(deadline));
  if (cursor.empty()) {
    TRY(scan(deadline));
    return Next::again;
  }
  log_before_scan_.clear();
  scan_cursor_.clear();
  return follow(cursor, deadline);
}

Result<Next> LogFollower::follow(const std::string& cursor, Deadline deadline) {
  const ChangePage page = TRY(store_.changes(cursor, followed_at_once, deadline));
  if (page.gap) {
    log::warning("The change log no longer reaches back to the worker's place in it, so every link is read again.");
    if (consumer_.start_again) TRY(consumer_.start_again(deadline));
    TRY(consumer_.set_cursor("", deadline));
    return Next::again;
  }
  if (!page.changes.empty()) TRY(consumer_.take(readable_links(page.changes), deadline));
  if (page.next != cursor) TRY(consumer_.set_cursor(page.next, deadline));
  return page.more ? Next::again : Next::rest;
}

Result<void> LogFollower::scan(Deadline deadline) {
  if (log_before_scan_.empty()) log_before_scan_ = TRY(store_.log_end(deadline));
  const RecordPage page = TRY(store_.scan(RecordKind::link, scan_cursor_, followed_at_once, deadline));
  TRY(consumer_.take(readable_links(page.records), deadline));
  if (!page.next) return consumer_.set_cursor(log_before_scan_, deadline);
  scan_cursor_ = *page.next;
  return {};
}

}  // namespace atajo
