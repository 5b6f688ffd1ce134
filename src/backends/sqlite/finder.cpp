#include "backends/sqlite/finder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "backends/sqlite/finder.sql.h"

namespace atajo::sqlite {
namespace {

/// A stretch of a list that one index holds in order. The indexes of totals leave out the links that have none, so that
/// a new link costs them nothing; those links are a stretch of their own, in the order of their age.
struct Stretch {
  std::string index;
  std::string range;          ///< The condition that the index answers.
  std::string only = "TRUE";  ///< Which of those rows belong to the stretch.
  bool by_total = false;      ///< Otherwise its order is by age alone.
};

using Ids = std::vector<std::int64_t>;

/// The marked ones from `first` to `last`.
Ids marked(std::string_view marks, std::int64_t first, std::int64_t last) {
  marks = marks.substr(0, static_cast<std::size_t>(last) + 1);
  Ids ids;
  for (auto id = static_cast<std::size_t>(first); (id = marks.find('\1', id)) != std::string_view::npos; ++id) {
    ids.push_back(static_cast<std::int64_t>(id));
  }
  return ids;
}

/// The links that may match: every one that does, and perhaps others.
struct Candidates {
  std::optional<Ids> listed;  ///< If they are few.
  std::string marks;          ///< Otherwise a byte for each id, 1 or 0. It is empty if any link may.
};

/// The finding of one page.
class PageSearch {
 public:
  PageSearch(sql::Transaction& transaction, const sql::Listing& listing, const FinderSizes& sizes)
      : transaction_(transaction),
        listing_(listing),
        filter_(listing.filter),
        sizes_(sizes),
        column_(order_names.at(std::to_underlying(filter_.order))),
        values_(listing.values) {
    if (filter_.workspace) in_workspace_ = "workspace = " + parameter(std::to_underlying(*filter_.workspace));
  }

  Result<std::vector<sql::Found>> run() {
    std::vector<Stretch> stretches{
        {.index = filter_.workspace ? "links_by_age" : "all_links_by_age", .range = in_workspace_}};
    if (filter_.order != LinkOrder::created_at) {
      stretches[0].only = column_ + " = 0";
      stretches.insert(filter_.ascending ? stretches.end() : stretches.begin(),
                       {.index = "links_by_" + column_, .range = column_ + " <> 0", .by_total = true});
      if (listing_.after && (listing_.after->value != 0) != stretches[0].by_total) stretches.erase(stretches.begin());
    }
    std::optional<sql::Place> after = listing_.after;
    for (const Stretch& stretch : stretches) {
      if (!full()) TRY(search(stretch, std::exchange(after, std::nullopt)));
    }
    return std::move(found_);
  }

 private:
  [[nodiscard]] std::size_t room() const { return listing_.limit - found_.size(); }
  [[nodiscard]] bool full() const { return room() == 0; }

  std::string parameter(sql::Value value) { return sql::add_parameter(values_, value); }

  [[nodiscard]] std::string order_of(const Stretch& stretch) const {
    const char* direction = filter_.ascending ? "ASC" : "DESC";
    return fmt::format("{0}created_at {1}, id {1}", stretch.by_total ? fmt::format("{} {}, ", column_, direction) : "",
                       direction);
  }

  /// The condition that a row comes after the place or, if not `beyond`, that it doesn't.
  std::string compared_to(const Stretch& stretch, const sql::Place& place, bool beyond) {
    const char* later = filter_.ascending ? ">" : "<";
    const char* no_later = filter_.ascending ? "<=" : ">=";
    std::string columns = "created_at, id";
    std::string values = parameter(place.created_at);
    // Without a collation SQLite seeks by the time alone, and reads through all that an import made at that time.
    values += fmt::format(", {} COLLATE BINARY", parameter(place.id));
    if (stretch.by_total) {
      columns.insert(0, column_ + ", ");
      values.insert(0, parameter(place.value) + ", ");
    }
    return fmt::format(" AND ({}) {} ({})", columns, beyond ? later : no_later, values);
  }

  /// Tries the first links in the list's order, and goes on while their yield says that this fills the page sooner than
  /// finding candidates, whose cost grows with the catalogue. Returns where it stopped, unless that is the end.
  Result<std::optional<sql::Place>> walk(const Stretch& stretch, const std::string& by_order,
                                         std::optional<sql::Place> edge) {
    constexpr std::int64_t glances_for_any_size = 8;
    constexpr std::int64_t marks_a_read = 64;
    const auto settled = std::ssize(found_);
    for (std::int64_t length = sizes_.glance, tried = length;; tried += length) {
      const std::string start = stretch.range + (edge ? compared_to(stretch, *edge, true) : "");
      const std::string to_edge =
          fmt::format("SELECT {}, created_at, id FROM links {} WHERE {} ORDER BY {} LIMIT 1 OFFSET {}",
                      stretch.by_total ? column_ : "0", by_order, start, order_of(stretch), parameter(length));
      edge.reset();
      TRY(transaction_.query(to_edge, values_, [&](const sql::Row& row) { edge = place_in(row); }));
      TRY(take(stretch, by_order, start + (edge ? compared_to(stretch, *edge, false) : ""), room()));
      const std::int64_t yield = std::ssize(found_) - settled;
      if (!edge || full() || yield == 0) return edge;
      length = sizes_.glance + (tried * static_cast<std::int64_t>(room()) / yield);
      if (tried + length > (glances_for_any_size * sizes_.glance) + (TRY(last_id()) / marks_a_read)) return edge;
    }
  }

  Result<std::int64_t> last_id() { return TRY(transaction_.integer("SELECT max(id) FROM links", {})).value_or(0); }

  Result<void> search(const Stretch& stretch, const std::optional<sql::Place>& after) {
    const std::string by_order = "INDEXED BY " + stretch.index;
    const std::optional<sql::Place> edge = TRY(walk(stretch, by_order, after));
    if (!edge || full()) return {};

    if (!candidates_) candidates_ = TRY(find_candidates());
    std::string rest = stretch.range + compared_to(stretch, *edge, true);
    if (candidates_->listed) return take_listed(stretch, rest, *candidates_->listed, room());
    if (const std::string& marks = candidates_->marks; !marks.empty()) {
      if (!stretch.by_total) return take_by_zones(stretch, rest, *edge);
      rest += fmt::format(" AND substr({}, id + 1, 1) = x'01'", parameter(sql::Blob{marks}));
    }
    return take(stretch, by_order, rest, room());
  }

  /// Reads the candidates of one zone after another, until no later zone could have any for the page. Walking the
  /// index would be slow for a tag or a word that only old links have.
  Result<void> take_by_zones(const Stretch& stretch, const std::string& range, const sql::Place& edge) {
    using trigrams::Zone;
    // With this sign, the list runs from smaller numbers to larger.
    const std::int64_t sign = filter_.ascending ? 1 : -1;
    const auto rank = [&](std::int64_t created_at, std::int64_t id) { return std::pair(sign * created_at, sign * id); };
    const auto rank_of = [&](const sql::Found& row) { return rank(row.place.created_at, row.place.id); };
    const auto start_of = [&](const Zone& zone) {
      return std::min(rank(zone.earliest, zone.first_link), rank(zone.latest, zone.last_link));
    };
    std::vector<Zone> zones = TRY(trigrams::zones(transaction_));
    std::erase_if(zones, [&](const Zone& zone) {
      return std::max(rank(zone.earliest, zone.first_link), rank(zone.latest, zone.last_link)) <
             rank(edge.created_at, edge.id);
    });
    std::ranges::sort(zones, {}, start_of);

    const auto settled = std::ssize(found_);
    const std::size_t wanted = room();
    for (const Zone& zone : zones) {
      if (full() && rank_of(found_.back()) < start_of(zone)) break;
      const Ids ids = marked(candidates_->marks, zone.first_link, zone.last_link);
      if (ids.empty()) continue;
      TRY(take_listed(stretch, range, ids, wanted));
      std::ranges::sort(found_.begin() + settled, found_.end(), {}, rank_of);
      found_.resize(std::min(found_.size(), listing_.limit));
    }
    return {};
  }

  Result<void> take_listed(const Stretch& stretch, const std::string& range, const Ids& ids, std::size_t most) {
    const std::string array = fmt::format("[{}]", fmt::join(ids, ","));
    const std::size_t kept = values_.size();
    Result<void> taken =
        take(stretch, "NOT INDEXED",
             fmt::format("{} AND id IN (SELECT value FROM json_each({}))", range, parameter(array)), most);
    values_.resize(kept);
    return taken;
  }

  static sql::Place place_in(const sql::Row& row) {
    return {.value = row.integer(0), .created_at = row.integer(1), .id = row.integer(2)};
  }

  /// Adds the first rows in `range` that match.
  Result<void> take(const Stretch& stretch, std::string_view access, std::string_view range, std::size_t most) {
    const std::string statement = fmt::format(
        "SELECT {}, created_at, id, domain, code FROM links {} WHERE {} AND {} AND {} ORDER BY {} LIMIT {}", column_,
        access, range, stretch.only, listing_.condition, order_of(stretch), parameter(static_cast<std::int64_t>(most)));
    return transaction_.query(statement, values_, [this](const sql::Row& row) {
      found_.push_back({.key = {.domain = row.string(3), .code = row.string(4)}, .place = place_in(row)});
    });
  }

  /// For each filter with an index of its own, a query for the ids that pass it.
  std::vector<std::string> sources() {
    std::vector<std::string> queries;
    queries.reserve(filter_.tags.size() + 3);
    if (!filter_.external_id.empty()) {
      queries.push_back(
          fmt::format("SELECT id FROM links INDEXED BY links_by_external_id WHERE external_id = {} AND {}",
                      parameter(filter_.external_id), in_workspace_));
    }
    if (filter_.domain && !filter_.domain->empty()) {
      queries.push_back("SELECT id FROM links WHERE domain = " + parameter(*filter_.domain));
    }
    for (const std::string& tag : filter_.tags) {
      queries.push_back(fmt::format("SELECT link FROM tags WHERE tag = {} AND {}", parameter(tag), in_workspace_));
    }
    if (filter_.status.value_or(Status::active) != Status::active) {
      queries.push_back(
          fmt::format("SELECT id FROM links INDEXED BY links_by_status WHERE status <> 0 AND status = {} AND {}",
                      std::to_underlying(*filter_.status), in_workspace_));
    }
    if (filter_.status == Status::expired) {
      queries.back() +=
          " UNION ALL SELECT id FROM links INDEXED BY links_by_expiry WHERE status = 0 AND expires_at <= ";
      queries.back() += parameter(to_micros(filter_.now));
    }
    return queries;
  }

  Result<Candidates> find_candidates() {
    const std::vector<std::string> queries = sources();
    // One narrow filter saves reading the broad ones to their ends.
    std::vector<std::string> probes = queries;
    if (filter_.workspace) probes.push_back("SELECT id FROM links INDEXED BY links_by_age WHERE " + in_workspace_);
    for (const std::string& probe : probes) {
      Ids ids;
      TRY(transaction_.query(fmt::format("{} LIMIT {}", probe, sizes_.few + 1), values_,
                             [&](const sql::Row& row) { ids.push_back(row.integer(0)); }));
      if (std::ssize(ids) <= sizes_.few) return Candidates{.listed = std::move(ids)};
    }

    const auto size = static_cast<std::size_t>(TRY(last_id()) + 1);
    std::string marks;
    if (!listing_.words.empty()) marks = TRY(mark_words(size));
    for (auto query = queries.begin();; ++query) {
      if (!marks.empty() && std::ranges::count(marks, 1) <= sizes_.few) {
        return Candidates{.listed = marked(marks, 0, std::ssize(marks))};
      }
      if (query == queries.end()) return Candidates{.marks = std::move(marks)};
      std::string passing(size, 0);
      TRY(mark_rows(*query, passing));
      if (!marks.empty()) std::ranges::transform(marks, passing, passing.begin(), std::bit_and<>());
      marks = std::move(passing);
    }
  }

  /// The links that the index of words has yet to take are tried one by one, so that they are found at once.
  Result<std::string> mark_words(std::size_t size) {
    std::string marks(size, 0);
    TRY(trigrams::mark(transaction_, listing_.words, marks));
    for (const char* waiting :
         {"id > (SELECT indexed_through FROM search_progress)", "id IN (SELECT link FROM search_edits)"}) {
      TRY(mark_rows(fmt::format("SELECT id FROM links NOT INDEXED WHERE {} AND {}", waiting, listing_.condition),
                    marks));
    }
    return marks;
  }

  Result<void> mark_rows(const std::string& query, std::string& marks) {
    return transaction_.query(query, values_,
                              [&](const sql::Row& row) { marks.at(static_cast<std::size_t>(row.integer(0))) = 1; });
  }

  sql::Transaction& transaction_;
  const sql::Listing& listing_;
  const LinkFilter& filter_;
  const FinderSizes& sizes_;
  const std::string column_;
  sql::Values values_;  ///< For all the statements: each uses those that it names.
  std::string in_workspace_ = "TRUE";
  std::optional<Candidates> candidates_;
  std::vector<sql::Found> found_;
};

class SqliteFinder final : public sql::Finder {
 public:
  explicit SqliteFinder(const FinderSizes& sizes) : sizes_(sizes) {}

  Result<std::vector<sql::Found>> find(sql::Transaction& transaction, const sql::Listing& listing) const override {
    return PageSearch(transaction, listing, sizes_).run();
  }

  Result<void> note_edit(sql::Transaction& transaction, const Link& link, std::string_view search) const override {
    TRY(transaction.execute(embedded::finder_sql::note_edit,
                            {link.key.domain, link.key.code, static_cast<std::int64_t>(link.version), search}));
    return {};
  }

  Result<bool> index(sql::Database& database, Deadline deadline) const override {
    return trigrams::extend(database, sizes_.batches, deadline);
  }

  Result<void> clear(sql::Transaction& transaction) const override {
    for (const char* statement : {"DELETE FROM search_lists", "DELETE FROM search_segments", "DELETE FROM search_zones",
                                  "DELETE FROM search_edits",
                                  "UPDATE search_progress SET next_segment = next_segment + 1, indexed_through = 0"}) {
      TRY(transaction.execute(statement, {}));
    }
    return {};
  }

 private:
  const FinderSizes sizes_;
};

}  // namespace

std::unique_ptr<sql::Finder> make_finder(const FinderSizes& sizes) { return std::make_unique<SqliteFinder>(sizes); }

}  // namespace atajo::sqlite
