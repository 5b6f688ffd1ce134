#include "backends/sqlite/trigrams.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

#include "backends/sqlite/finder.sql.h"
#include "base/bytes.h"

namespace atajo::sqlite::trigrams {
namespace {

namespace queries = embedded::finder_sql;

constexpr std::size_t byte_values = 256;
constexpr std::size_t pair_values = byte_values * byte_values;

unsigned byte_at(std::string_view text, std::size_t index) { return static_cast<unsigned char>(text[index]); }
unsigned pair_at(std::string_view text, std::size_t index) {
  return (byte_at(text, index) << 8) | byte_at(text, index + 1);
}

/// The id of the row that holds a segment's lists for the trigrams that begin with a pair of bytes.
std::int64_t row_of(std::int64_t segment, std::size_t pair) {
  return (segment << 16) | static_cast<std::int64_t>(pair);
}

/// Packs rising numbers as runs, so that what every URL has, such as "htt", takes no room.
class ListWriter {
 public:
  [[nodiscard]] bool empty() const { return end_ == 0; }

  /// The last one may be added again.
  void add(std::uint64_t number) {
    if (number < end_) return;
    if (number > end_) {
      end_run();
      start_ = number;
    }
    end_ = number + 1;
  }

  /// Leaves the writer empty.
  std::string take() {
    end_run();
    start_ = end_ = written_ = 0;
    return std::exchange(bytes_, {});
  }

 private:
  void end_run() {
    const std::uint64_t length = end_ - start_;
    if (length == 0) return;
    ByteWriter out(bytes_);
    out.number(((start_ - written_) << 1) | (length > 1 ? 1 : 0));
    if (length > 1) out.number(length);
    written_ = end_;
  }

  std::string bytes_;
  std::uint64_t written_ = 0;  ///< Where the last run in `bytes_` ends.
  std::uint64_t start_ = 0;
  std::uint64_t end_ = 0;
};

/// Passes on the numbers in a list that are below `bound`.
void for_each_in(std::string_view list, std::size_t bound, auto on_number) {
  std::uint64_t number = 0;
  for (ByteReader in(list); !in.done();) {
    const std::uint64_t head = in.number();
    number += head >> 1;
    const std::uint64_t end = std::min<std::uint64_t>(number + ((head & 1) != 0 ? in.number() : 1), bound);
    for (; number < end; ++number) on_number(number);
  }
}

/// The links for one segment, as one snapshot has them.
struct Pending {
  std::int64_t segment = 0;
  std::int64_t indexed_through = 0;  ///< Once the segment is in.
  std::int64_t last_edit = 0;
  std::vector<std::int64_t> times;  ///< When the links were made, if they are new to the index.
  std::vector<std::int64_t> ids;    ///< Rising. A list names a link by its place here.
  std::vector<std::size_t> ends;    ///< Of each link's text.
  std::string texts;                ///< Two spaces follow each, so that its every byte begins a trigram.

  void for_each_trigram(auto on_trigram) const {
    const std::string_view all = texts;
    std::size_t at = 0;
    for (unsigned place = 0; place < ends.size(); ++place) {
      // No word has a space.
      for (const std::size_t end = ends[place]; at < end; ++at) {
        if (all[at] != ' ') on_trigram(pair_at(all, at), byte_at(all, at + 2), place);
      }
    }
  }
};

/// It has no links if no segment is due.
Result<Pending> read_pending(sql::Transaction& transaction, const Batches& batches) {
  constexpr std::size_t most_text = 8 << 20;
  Pending pending;
  bool for_new = false;
  bool for_edits = false;
  TRY(transaction.query(queries::backlog, {}, [&](const sql::Row& row) {
    pending = {.segment = row.integer(0), .indexed_through = row.integer(1), .last_edit = row.integer(2)};
    for_new = row.integer(3) - pending.indexed_through >= batches.new_links;
    for_edits = row.integer(4) >= batches.edits;
  }));
  if (!for_new && !for_edits) return pending;
  const auto take = [&](const sql::Row& row) {
    if (pending.texts.size() >= most_text) return;
    pending.ids.push_back(row.integer(0));
    pending.ends.push_back(pending.texts.append(row.bytes(1)).append("  ").size());
    if (for_new) pending.times.push_back(row.integer(2));
  };
  TRY(transaction.query(for_new ? queries::new_texts : queries::edited_texts,
                        {batches.new_links, pending.indexed_through}, take));
  if (for_new && !pending.ids.empty()) pending.indexed_through = pending.ids.back();
  return pending;
}

/// The rows of a segment, by their ids.
std::vector<std::pair<std::int64_t, std::string>> invert(const Pending& pending) {
  // A counting sort by pair, which keeps the links of each in order.
  std::vector<std::uint32_t> next(pair_values + 1);
  pending.for_each_trigram([&](unsigned pair, unsigned /*third*/, unsigned /*place*/) { ++next[pair + 1]; });
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<std::uint32_t> sorted(next.back());
  pending.for_each_trigram(
      [&](unsigned pair, unsigned third, unsigned place) { sorted[next[pair]++] = (place << 8) | third; });

  std::vector<std::pair<std::int64_t, std::string>> rows;
  std::array<ListWriter, byte_values> lists;
  for (std::size_t pair = 0, at = 0; pair < pair_values; ++pair) {
    if (at == next[pair]) continue;
    for (const std::size_t end = next[pair]; at < end; ++at) lists[sorted[at] & 0xff].add(sorted[at] >> 8);
    ByteWriter out(rows.emplace_back(row_of(pending.segment, pair), "").second);
    for (std::size_t third = 0; third < byte_values; ++third) {
      if (!lists[third].empty()) out.number(third).text(lists[third].take());
    }
  }
  return rows;
}

/// One, two or three bytes that a link's text must have.
struct Term {
  std::string_view bytes;
  std::size_t links = 0;  ///< How many had it, in the last segment in which it was looked up.
};

std::vector<Term> terms_of(std::span<const std::string> words) {
  std::vector<Term> terms;
  for (const std::string_view word : words) {
    for (std::size_t at = 0; at == 0 || at + 3 <= word.size(); ++at) terms.push_back({.bytes = word.substr(at, 3)});
  }
  std::ranges::sort(terms, {}, &Term::bytes);
  terms.erase(std::ranges::unique(terms, {}, &Term::bytes).begin(), terms.end());
  return terms;
}

struct Segment {
  std::int64_t id = 0;
  std::size_t size = 0;
  std::string links;
};

/// Whether looking a term up could cost less than reading the links that are left.
bool worth_scoring(const Term& term, std::size_t left) {
  constexpr std::size_t entries_a_read = 100;
  constexpr std::size_t reads_a_lookup = 4;
  return (term.links / entries_a_read) + reads_a_lookup < left;
}

/// Adds one to each link's score that is `round`, if the link has the term. Returns how many those were.
Result<std::size_t> score(sql::Transaction& transaction, const Segment& segment, Term& term, std::uint8_t round,
                          std::span<std::uint8_t> scores) {
  const bool lone = term.bytes.size() == 1;
  const unsigned pair = lone ? byte_at(term.bytes, 0) << 8 : pair_at(term.bytes, 0);
  std::size_t seen = 0;
  std::size_t scored = 0;
  const auto on_row = [&](const sql::Row& row) {
    for (ByteReader in(row.bytes(0)); !in.done();) {
      const std::uint64_t third = in.number();
      const std::string_view list = in.text();
      if (term.bytes.size() == 3 && third != byte_at(term.bytes, 2)) continue;
      for_each_in(list, scores.size(), [&](std::size_t place) {
        ++seen;
        if (scores[place] != round) return;
        ++scores[place];
        ++scored;
      });
    }
  };
  TRY(transaction.query(queries::lists, {row_of(segment.id, pair), row_of(segment.id, lone ? pair | 0xff : pair)},
                        on_row));
  term.links = seen;
  return scored;
}

}  // namespace

Result<bool> extend(sql::Database& database, const Batches& batches, Deadline deadline) {
  const Pending pending =
      TRY(sql::reading(database, deadline, [&](auto& transaction) { return read_pending(transaction, batches); }));
  if (pending.ids.empty()) return false;
  // The work is done before the write, for which creations would have to wait.
  const auto rows = invert(pending);
  ListWriter ids;
  for (const std::int64_t id : pending.ids) ids.add(static_cast<std::uint64_t>(id));
  const std::string links = ids.take();

  TRY(database.write(deadline, [&](sql::Transaction& transaction) -> Result<void> {
    // Another process may have written this segment, or cleared the catalogue, since we read.
    if (TRY(transaction.execute(queries::advance, {pending.segment, pending.indexed_through})) == 0) return {};
    TRY(transaction.execute(queries::add_segment, {pending.segment, std::ssize(pending.ids), sql::Blob{links}}));
    if (!pending.times.empty()) {
      const auto [earliest, latest] = std::ranges::minmax(pending.times);
      TRY(transaction.execute(queries::add_zone, {pending.indexed_through, earliest, latest}));
    }
    for (const auto& [id, lists] : rows) TRY(transaction.execute(queries::add_lists, {id, sql::Blob{lists}}));
    TRY(transaction.execute(queries::forget_edits, {pending.last_edit, pending.ids.front(), pending.ids.back()}));
    return {};
  }));
  return true;
}

Result<std::vector<Zone>> zones(sql::Transaction& transaction) {
  std::vector<Zone> found(1);
  TRY(transaction.query(queries::zones, {}, [&](const sql::Row& row) {
    found.back().last_link = row.integer(0);
    found.back().earliest = row.integer(1);
    found.back().latest = row.integer(2);
    found.push_back({.first_link = row.integer(0) + 1});
  }));
  return found;
}

Result<void> mark(sql::Transaction& transaction, std::span<const std::string> words, std::string& marks) {
  constexpr std::size_t most_rounds = 24;

  std::vector<Segment> segments;
  TRY(transaction.query(queries::segments, {}, [&](const sql::Row& row) {
    segments.push_back(
        {.id = row.integer(0), .size = static_cast<std::size_t>(row.integer(1)), .links = row.string(2)});
  }));
  std::vector<Term> terms = terms_of(words);
  std::vector<std::uint8_t> scores;
  for (const Segment& segment : segments) {
    std::ranges::sort(terms, {}, &Term::links);
    scores.assign(segment.size, 0);
    std::uint8_t round = 0;
    std::size_t left = segment.size;
    for (; round < std::min(terms.size(), most_rounds) && worth_scoring(terms[round], left); ++round) {
      left = TRY(score(transaction, segment, terms[round], round, scores));
    }
    if (left == 0) continue;
    auto next = scores.begin();
    for_each_in(segment.links, marks.size(), [&](std::size_t id) {
      if (next == scores.end()) return;
      if (*next++ == round) marks[id] = 1;
    });
  }
  return {};
}

}  // namespace atajo::sqlite::trigrams
