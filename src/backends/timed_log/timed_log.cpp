#include "backends/timed_log/timed_log.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <utility>

#include "base/bytes.h"
#include "base/crypto.h"
#include "base/text.h"

namespace atajo::timed_log {
namespace {

constexpr std::uint64_t entry_format = 1;
constexpr std::uint64_t cursor_format = 1;

/// A window with this many entries is listed whole only once a second. In between, a call looks back by `glance`.
constexpr std::size_t crowded = 64;
constexpr Duration glance = 500ms;

/// An entry is stamped when its write begins, and a write that is this old may yet change a record.
constexpr Duration longest_write = 10s;

constexpr std::size_t listed_at_once = 2000;
constexpr std::size_t read_at_once = 128;
constexpr std::size_t page_bytes = 8 << 20;
constexpr Duration longest_call = 1s;

/// With this many entries open, a follower waits for some to close before it takes more.
constexpr std::size_t most_open = 1024;

struct Cursor {
  /// Every entry up to here has been taken, and no other can appear.
  Position settled;

  /// Whether the last call stopped short of the log's end.
  bool behind = false;

  /// The entries that were taken after `settled`, and the open ones wherever they are. An open one has the number of
  /// its changes that were shown.
  std::map<Position, std::optional<std::size_t>> taken;

  [[nodiscard]] std::string text() const {
    std::string bytes;
    ByteWriter writer(bytes);
    writer.number(cursor_format).time(settled.at).number(settled.id).number(behind ? 1 : 0);
    Time previous;
    for (const auto& [position, shown] : taken) {
      writer.time(Time(position.at - previous)).number(position.id).number(shown ? *shown + 1 : 0);
      previous = position.at;
    }
    return base64url(bytes);
  }

  static std::optional<Cursor> parse(std::string_view text) {
    const std::string bytes = from_base64url(text).value_or("");
    ByteReader reader(bytes);
    if (reader.number() != cursor_format) return std::nullopt;
    Cursor cursor{.settled = {.at = reader.time(), .id = static_cast<std::uint32_t>(reader.number())},
                  .behind = reader.number() != 0};
    for (std::uint64_t micros = 0; reader.ok() && !reader.done();) {
      micros += reader.number();
      const Position position{.at = from_micros(static_cast<std::int64_t>(micros)),
                              .id = static_cast<std::uint32_t>(reader.number())};
      if (position.at < Time()) reader.give_up();
      const std::uint64_t shown = reader.number();
      cursor.taken[position] = shown == 0 ? std::nullopt : std::optional(shown - 1);
    }
    return reader.ok() ? std::optional(std::move(cursor)) : std::nullopt;
  }
};

/// One call of `changes`.
class Walk {
 public:
  Walk(Source& source, Cursor cursor, std::size_t limit, Deadline deadline)
      : source_(source),
        cursor_(std::move(cursor)),
        limit_(std::max<std::size_t>(limit, 1)),
        deadline_(deadline),
        enough_at_(deadline_in(std::min(longest_call, std::chrono::floor<Duration>(deadline - deadline_in(0s)) / 4))) {}

  /// No entry can appear before `window` any more.
  Result<ChangePage> run(Position window, Time now) && {
    TRY(look_at_open());
    Position reached = start(window, now);
    const bool whole = reached == cursor_.settled;
    // An entry from a clock that is ahead waits, if it lies in the next bucket, until ours gets there.
    const std::int64_t last = Position{.at = now}.bucket();
    std::int64_t bucket = reached.bucket();
    for (bool first = true; bucket <= last && open_ < most_open && (first || !full()); first = false) {
      if (TRY(walk_bucket(bucket, reached))) reached = {.at = Time(++bucket * bucket_length)};
    }
    cursor_.behind = bucket <= last;
    page_.more = cursor_.behind && open_ < most_open;
    if (whole) settle(std::min(reached, window));
    page_.next = cursor_.text();
    return std::move(page_);
  }

 private:
  [[nodiscard]] Position start(Position window, Time now) const {
    if (cursor_.behind || window > cursor_.settled || cursor_.taken.size() < crowded) return cursor_.settled;
    return std::max(cursor_.settled, {.at = std::min(cursor_.taken.rbegin()->first.at, now) - glance});
  }

  [[nodiscard]] bool full() const {
    return page_.changes.size() >= limit_ || bytes_ >= page_bytes || passed(enough_at_);
  }

  Result<void> look_at_open() {
    std::vector<Position> open;
    for (const auto& [position, shown] : cursor_.taken) {
      if (shown) open.push_back(position);
    }
    for (std::span<const Position> rest = open; !rest.empty();) {
      const std::size_t count = std::min(rest.size(), read_at_once);
      TRY(take(rest.first(count)));
      rest = rest.subspan(count);
    }
    return {};
  }

  /// Takes new entries after `reached`, and moves it on. Returns whether the bucket has no more.
  Result<bool> walk_bucket(std::int64_t bucket, Position& reached) {
    std::vector<Position> listed = TRY(source_.list(bucket, reached, listed_at_once, deadline_));
    std::ranges::sort(listed);
    // Beyond the end of a shard that has more, the list has holes.
    std::array<std::size_t, shards> counts{};
    const auto cut = std::ranges::find_if(
        listed, [&](const Position& position) { return ++counts.at(position.shard()) == listed_at_once; });
    const bool complete = cut == listed.end();
    if (!complete) listed.erase(cut + 1, listed.end());

    for (auto next = listed.begin(); next != listed.end();) {
      const std::size_t room = std::min(read_at_once, limit_ - std::min(limit_ - 1, page_.changes.size()));
      std::vector<Position> unseen;
      for (; next != listed.end() && unseen.size() < room; ++next) {
        if (!cursor_.taken.contains(*next)) unseen.push_back(*next);
      }
      if (!unseen.empty()) TRY(take(unseen));
      reached = *(next - 1);
      if (next != listed.end() && (full() || open_ >= most_open)) return false;
    }
    return complete;
  }

  Result<void> take(std::span<const Position> positions) {
    std::vector<Entry> entries = TRY(source_.read(positions, deadline_));
    for (std::size_t i = 0; i < positions.size(); ++i) {
      Entry& entry = entries.at(i);
      std::optional<std::size_t>& shown = cursor_.taken[positions[i]];
      const bool has_news = entry.changes.size() > shown.value_or(0);
      shown = entry.open ? std::optional(std::max(entry.changes.size(), shown.value_or(0))) : std::nullopt;
      if (entry.open) ++open_;
      if (!has_news) continue;
      for (Change& change : entry.changes) {
        bytes_ += change.record.body.size() + change.body_before.size();
        page_.changes.push_back(std::move(change));
      }
    }
    return {};
  }

  void settle(Position position) {
    // Followers store each new cursor, so one that has nothing to forget moves only to spare itself a bucket.
    if (cursor_.taken.empty() && position.bucket() == cursor_.settled.bucket()) return;
    cursor_.settled = std::max(cursor_.settled, position);
    std::erase_if(cursor_.taken, [&](const auto& each) { return each.first <= cursor_.settled && !each.second; });
  }

  Source& source_;
  Cursor cursor_;
  std::size_t limit_;
  Deadline deadline_;
  Deadline enough_at_;  ///< A long backlog comes in pages that end well before the deadline.
  ChangePage page_;
  std::size_t bytes_ = 0;
  std::size_t open_ = 0;
};

}  // namespace

Position Position::fresh(Time now) {
  return {.at = now, .id = static_cast<std::uint32_t>(1 + (random_number() % ((1U << 31U) - 1)))};
}

std::string end(Time now) { return Cursor{.settled = {.at = now - longest_write - skew}}.text(); }

Result<ChangePage> changes(Source& source, const Terms& terms, const std::string& cursor, std::size_t limit, Time now,
                           Deadline deadline) {
  std::optional<Cursor> place = Cursor::parse(cursor);
  // A cursor that can't be read is from another store, and one from the future has passed over entries.
  const auto lost = [&](Time at) { return at < now - terms.time_to_live() + skew || at > now + skew; };
  if (!place || lost(place->settled.at)) return ChangePage{.next = end(now), .gap = true};
  const Position window{.at = std::chrono::floor<std::chrono::seconds>(now - terms.landing - skew)};
  return Walk(source, std::move(*place), limit, deadline).run(window, now);
}

std::string encode(std::span<const Change> changes) {
  std::string bytes;
  ByteWriter writer(bytes);
  writer.number(entry_format);
  for (const auto& [record, body_before, actor, at] : changes) {
    writer.number(std::to_underlying(record.key.kind)).text(record.key.domain).text(record.key.name);
    writer.number(record.version).number(static_cast<std::uint64_t>(record.token)).text(record.body);
    writer.time(record.discard_at.value_or(Time())).text(body_before).text(actor).time(at);
  }
  return bytes;
}

Result<std::vector<Change>> decode(std::string_view bytes) {
  ByteReader reader(bytes);
  if (reader.number() > entry_format) return unavailable("An entry of the change log needs a newer Atajo.");
  std::vector<Change> changes;
  while (reader.ok() && !reader.done()) {
    auto& [record, body_before, actor, at] = changes.emplace_back();
    record.key.kind = static_cast<RecordKind>(reader.number());
    record.key.domain = reader.text();
    record.key.name = reader.text();
    record.version = reader.number();
    record.token = static_cast<Token>(reader.number());
    record.body = reader.text();
    if (const Time discard_at = reader.time(); discard_at != Time()) record.discard_at = discard_at;
    body_before = reader.text();
    actor = reader.text();
    at = reader.time();
  }
  if (!reader.ok()) return unavailable("An entry of the change log is damaged.");
  return changes;
}

}  // namespace atajo::timed_log
