#include "clicks/counter.h"

#include <utility>

namespace atajo {
namespace {

/// Each append costs a sync and a run to fold, so clicks gather for this long.
constexpr Duration append_interval = 400ms;
constexpr Duration store_timeout = 10s;

}  // namespace

ClickCounter::ClickCounter(std::string spool_folder, ClickStore& store, const Clock& clock, Metrics& metrics)
    : store_(store),
      spool_(std::move(spool_folder), clock, metrics),
      counted_(metrics.counter("atajo_clicks_counted_total", "Clicks that entered the store.")),
      repeated_(metrics.counter("atajo_clicks_repeated_total", "Clicks that came again, and were skipped.")),
      counting_(metrics, "counting clicks"),
      folding_(metrics, "folding clicks"),
      thread_("clicks-count", append_interval, [this] { return step(); }) {}

Next ClickCounter::step() {
  const Result<bool> more_to_count = count();
  counting_.note(more_to_count);
  const Result<bool> more_to_fold = fold();
  folding_.note(more_to_fold);
  return more_to_count.value_or(false) || more_to_fold.value_or(false) ? Next::again : Next::rest;
}

Result<bool> ClickCounter::count() {
  const SpoolReader::Progress progress = TRY(spool_.deliver([this](std::span<const Batch> batches) -> Result<void> {
    const std::uint64_t fresh = TRY(store_.append(batches, deadline_in(store_timeout)));
    std::uint64_t all = 0;
    for (const Batch& batch : batches) all += batch.clicks.size();
    counted_.add(fresh);
    repeated_.add(all - fresh);
    return {};
  }));
  if (progress.complete_through) {
    const Time second = std::chrono::floor<std::chrono::seconds>(*progress.complete_through);
    if (second > marked_complete_) TRY(store_.mark_complete(second, deadline_in(store_timeout)));
    marked_complete_ = second;
  }
  return progress.more;
}

Result<bool> ClickCounter::fold() {
  for (const Deadline next_append = deadline_in(append_interval); !passed(next_append);) {
    if (!TRY(store_.fold(deadline_in(store_timeout)))) return false;
  }
  return true;
}

}  // namespace atajo
