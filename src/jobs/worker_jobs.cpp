#include "jobs/worker_jobs.h"

#include "telemetry/log.h"

namespace atajo {
namespace {

class CatalogueKeeper {
 public:
  CatalogueKeeper(LinkStore& store, Catalogue& catalogue) : store_(store), catalogue_(catalogue) {}

  Result<Next> operator()(Deadline deadline) {
    if (const std::optional<std::string> cursor = TRY(catalogue_.log_cursor(deadline))) {
      build_.reset();
      return follow(*cursor, deadline);
    }
    if (!build_) {
      std::string log_cursor = TRY(store_.log_end(deadline));
      build_ = Build{.log_cursor = std::move(log_cursor)};
    }
    TRY(build(*build_, deadline));
    return Next::again;
  }

 private:
  /// Codes are random, so each transaction rewrites much of an index however few links it holds.
  static constexpr std::size_t page_size = 10'000;

  struct Build {
    std::string log_cursor;  ///< From before the scan, so that the log supplies what changes during it.
    std::string scan_cursor;
  };

  Result<Next> follow(const std::string& cursor, Deadline deadline) {
    const ChangePage page = TRY(store_.changes(cursor, page_size, deadline));
    if (page.gap) {
      log::warning(
          "The change log no longer reaches back to the catalogue's place in it, so the catalogue is rebuilt.");
      TRY(catalogue_.clear(deadline));
      return Next::again;
    }
    if (!page.changes.empty()) TRY(catalogue_.put(readable_links(page.changes), deadline));
    if (page.next != cursor) TRY(catalogue_.set_log_cursor(page.next, deadline));
    return page.more ? Next::again : Next::rest;
  }

  Result<void> build(Build& progress, Deadline deadline) {
    const RecordPage page = TRY(store_.scan(RecordKind::link, progress.scan_cursor, page_size, deadline));
    TRY(catalogue_.put(readable_links(page.records), deadline));
    if (!page.next) return catalogue_.set_log_cursor(progress.log_cursor, deadline);
    progress.scan_cursor = *page.next;
    return {};
  }

  LinkStore& store_;
  Catalogue& catalogue_;
  std::optional<Build> build_;
};

}  // namespace

Job keep_catalogue(LinkStore& store, Catalogue& catalogue) { return CatalogueKeeper(store, catalogue); }

Job mark_expired(LinkRepository& links, Catalogue& catalogue, const Clock& clock, Metrics& metrics) {
  Counter& marked = metrics.counter("atajo_links_expired_total", "Links that the worker marked as expired.");
  return [&](Deadline deadline) -> Result<Next> {
    constexpr std::size_t page_size = 1000;
    const Time now = clock.now();
    const std::vector<LinkKey> due = TRY(catalogue.due(now, page_size, deadline));
    if (due.empty()) return Next::rest;

    // The catalogue only suggests: the owner may have extended a link since it was indexed.
    const auto current = TRY(links.get(due, Freshness::latest, deadline));
    std::vector<LinkRepository::Revision> revisions;
    for (const std::optional<Link>& link : current) {
      if (!link || link->status_at(now) == link->status) continue;
      revisions.push_back({.before = *link, .after = *link});
      revisions.back().after.status = Status::expired;
    }
    const std::size_t written = TRY(links.replace(std::move(revisions), "worker", deadline)).size();
    marked.add(written);
    return written > 0 ? Next::again : Next::rest;
  };
}

Job trim_store(LinkStore& store, const Clock& clock, Duration log_retention) {
  return [&, log_retention](Deadline deadline) -> Result<Next> {
    const Time now = clock.now();
    return TRY(store.expire(now, now - log_retention, deadline)) ? Next::again : Next::rest;
  };
}

}  // namespace atajo
