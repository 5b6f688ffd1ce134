#include "links/resolver.h"

#include "base/text.h"
#include "links/code.h"
#include "links/link_format.h"

namespace atajo {
namespace {

constexpr Duration refresh_time = 5s;

/// Calls `settles` with each code that the visitor may mean, likeliest first, until it returns true.
template <typename Settles>
void try_spellings(std::string_view asked, bool fold_case, Settles settles) {
  // No code ends in one of these, so the text with them needs no lookup of its own.
  std::string_view code = asked.substr(0, asked.find_last_not_of("/.,;:!)") + 1);
  std::string composed;
  if (!is_ascii(code)) {
    if (code.size() > 3 * Code::most_bytes || !is_utf8(code)) return;
    if (!is_nfc(code)) code = composed = to_nfc(code);
  }
  if (code.empty() || code.size() > Code::most_bytes || code.contains('\0')) return;
  if (settles(code) || !fold_case) return;
  if (const std::string lower = to_lower(code); lower != code) settles(lower);
}

Counter& lookup_counter(Metrics& metrics, const std::string& result) {
  return metrics.counter("atajo_cache_lookups_total", "Visits, by whether a tier of the cache could answer them.",
                         {{"tier", "memory"}, {"result", result}});
}

}  // namespace

Resolver::Resolver(LinkStore& store, LinkCache& cache, const Clock& clock, Metrics& metrics, bool fold_case)
    : store_(store),
      cache_(cache),
      clock_(clock),
      fold_case_(fold_case),
      hits_(lookup_counter(metrics, "hit")),
      misses_(lookup_counter(metrics, "miss")),
      lookups_(metrics, "lookup") {}

bool Resolver::resolve_from_memory(std::string_view domain, std::string_view asked, Time now, Resolution& out) {
  auto found = LinkCache::Found::absent;
  try_spellings(asked, fold_case_, [&](std::string_view code) {
    out.code = code;
    found = look_in_memory(domain, code, now, out.target);
    return found != LinkCache::Found::absent;
  });
  out.found = found == LinkCache::Found::link;
  const bool answered = found != LinkCache::Found::unknown;
  (answered ? hits_ : misses_).add();
  return answered;
}

Result<void> Resolver::resolve(std::string_view domain, std::string_view asked, Deadline deadline, Resolution& out) {
  Result<bool> found = false;
  try_spellings(asked, fold_case_, [&](std::string_view code) {
    out.code = code;
    found = look_up({.domain = std::string(domain), .code = out.code}, deadline, out.target);
    return !found || *found;
  });
  out.found = TRY(std::move(found));
  return {};
}

LinkCache::Found Resolver::look_in_memory(std::string_view domain, std::string_view code, Time now, Target& target) {
  const LinkCache::Found found = cache_.find(domain, code, now, target);
  if (found != LinkCache::Found::old_link) return found;
  // If the queue is full or the read fails, the cache asks again in a minute.
  std::ignore = refreshes_.submit([this, key = LinkKey{.domain = std::string(domain), .code = std::string(code)}] {
    std::ignore = read_once(key, deadline_in(refresh_time));
  });
  return LinkCache::Found::link;
}

Result<bool> Resolver::look_up(const LinkKey& key, Deadline deadline, Target& target) {
  while (!passed(deadline)) {
    const LinkCache::Found found = look_in_memory(key.domain, key.code, clock_.now(), target);
    if (found != LinkCache::Found::unknown) return found == LinkCache::Found::link;
    const auto [link, current] = TRY(read_once(key, deadline));
    if (!current) continue;
    if (link) target = cache_.target_of(*link, clock_.now());
    return link.has_value();
  }
  return unavailable("The link store had no current version of a link by the deadline.");
}

Result<Resolver::Reading> Resolver::read_once(const LinkKey& key, Deadline deadline) {
  std::promise<Result<Reading>> promise;
  std::unique_lock lock(mutex_);
  const auto [flight, first] = in_flight_.try_emplace(key, promise.get_future());
  const auto shared = flight->second;
  lock.unlock();
  if (!first) {
    if (shared.wait_until(deadline) != std::future_status::ready) return unavailable("The link store is slow.");
    return shared.get();
  }

  const LinkCache::Ticket ticket = cache_.ticket();
  const Time began = clock_.now();
  const Result<std::optional<Link>> found = read(key, deadline);
  lookups_.note(found);

  // Nobody may join after the cache has judged the reading, or they could get one older than an edit they have seen.
  lock.lock();
  in_flight_.erase(flight);
  lock.unlock();
  if (found) {
    const std::optional<Link>& link = *found;
    const bool current = link ? cache_.fill(*link, ticket, began) : cache_.fill_absent(key, ticket, began);
    promise.set_value(Reading{.link = link, .current = current});
  } else {
    promise.set_value(Failure(found.error()));
  }
  return shared.get();
}

Result<std::optional<Link>> Resolver::read(const LinkKey& key, Deadline deadline) {
  const RecordKey wanted = record_key(key);
  const auto records = TRY(store_.get({&wanted, 1}, Freshness::nearest, deadline));
  const std::optional<Record>& record = records.front();
  if (!record) return std::nullopt;
  return TRY(decode_link(*record));
}

}  // namespace atajo
