#include "backends/clickhouse/store.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "backends/clickhouse/bills.h"
#include "backends/clickhouse/cells.h"
#include "backends/clickhouse/fold.h"
#include "backends/clickhouse/intake.h"
#include "backends/clickhouse/queries.sql.h"
#include "backends/clickhouse/schema.h"
#include "backends/clickhouse/sightings.h"
#include "base/quantity.h"
#include "base/text.h"

namespace atajo::clickhouse {
namespace {

constexpr std::string_view spool_prefix = "spool:";
constexpr Needs reporting{.time = true};

/// What the rows of a tally count by, after the dimensions.
enum class Facet : std::uint8_t { link = dimensions.size(), time, flags };

/// A link under the workspace that has it now.
using Owned = std::pair<WorkspaceId, std::string>;

Owned owned(const ClickedLink& link) { return {link.workspace, link_name(link.key.domain, link.key.code)}; }

/// Where a follower of the totals is.
struct FeedPlace {
  static constexpr std::uint64_t version = 1;

  /// Any other text is the very start.
  static FeedPlace of(std::string_view cursor) {
    const std::string bytes = from_base64url(cursor).value_or("");
    ByteReader in(bytes);
    if (in.text() != "clickhouse" || in.number() != version) return {};
    FeedPlace place{.since = in.time(), .began = in.time()};
    place.last.first = static_cast<WorkspaceId>(in.number());
    place.last.second = in.text();
    return in.ok() && in.done() ? place : FeedPlace();
  }

  [[nodiscard]] std::string cursor() const {
    std::string bytes;
    ByteWriter out(bytes);
    out.text("clickhouse").number(version).time(since).time(began);
    out.number(static_cast<std::uint64_t>(last.first)).text(last.second);
    return base64url(bytes);
  }

  Time since;  ///< When the last whole pass began; 1970 if there was none.
  Time began;  ///< The same for the pass that is under way.
  Owned last{static_cast<WorkspaceId>(INT64_MIN + 1), ""};
};

std::string filters_of(const TallyRequest& request) {
  std::string sql = "1";
  for (const auto& [column, counted] : {std::pair("bot", request.bots), std::pair("qr", request.scans)}) {
    if (counted != Counted::include) sql += fmt::format(" AND {} = {:d}", column, counted == Counted::only);
  }
  for (const Dimension dimension : dimensions) {
    if (!request.filters[dimension]) continue;
    sql += fmt::format(" AND {} = {}",
                       dimension == Dimension::referrer ? "if(shown, referrer, 'other')" : dimension_name(dimension),
                       literal(*request.filters[dimension]));
  }
  return sql;
}

void add_to_bucket(Series& series, std::span<const Time> edges, Time time, std::uint64_t count) {
  const auto after = std::ranges::upper_bound(edges, time);
  if (after != edges.begin() && after != edges.end())
    series[static_cast<std::size_t>(after - edges.begin()) - 1] += count;
}

/// Clicks before `sighted` left no sightings.
void add_to_tally(Tally& tally, std::span<const Time> edges, Day sighted, RowReader& row) {
  const std::uint64_t facet = row.number();
  const std::string_view label = row.text();
  const std::uint64_t count = row.number();
  if (facet < dimensions.size()) {
    tally.labels.values[facet].push_back({.label = std::string(label), .count = count});
  } else if (facet == std::to_underlying(Facet::link)) {
    tally.links.push_back({.key = link_key(label), .count = count});
  } else if (facet == std::to_underlying(Facet::time)) {
    const Time start = from_micros(parse_integer<std::int64_t>(label).value_or(0));
    add_to_bucket(tally.buckets, edges, start, count);
    if (day_of(start) < sighted) tally.visitors.add(lost_footprint);
  } else if (facet == std::to_underlying(Facet::flags)) {
    const unsigned flags = parse_integer<unsigned>(label).value_or(0);
    tally.bots += (flags & 1U) != 0 ? count : 0;
    tally.qr_scans += (flags & 2U) != 0 ? count : 0;
    tally.rules[(flags >> 2U) % rule_count] += count;
  }
}

class Store final : public ClickStore, MinuteCountStore {
 public:
  Store(std::unique_ptr<Client> client, const ClickStoreOptions& options, Duration keep_raw, const Clock& clock,
        Metrics& metrics)
      : client_(std::move(client)),
        retention_(options.retention),
        clock_(clock),
        schema_(*client_),
        intake_(*client_, options.referrers, clock, metrics),
        folder_(*client_, options, keep_raw, clock, metrics) {}

  Result<std::uint64_t> append(std::span<const Batch> batches, Deadline deadline) override {
    TRY(schema_.ensure(deadline));
    return intake_.append(batches, deadline);
  }

  MinuteCountStore* minute_counts() override { return this; }

  Result<void> raise(std::span<const MinuteCount> counts, Deadline deadline) override {
    TRY(schema_.ensure(deadline));
    return intake_.raise(counts, deadline);
  }

  Result<void> mark_complete(Time time, std::span<const SpoolMark> marks, Deadline deadline) override {
    TRY(schema_.ensure(deadline));
    Notes notes{{"complete", note_at(time)}};
    for (const SpoolMark& mark : marks) {
      const Note note = note_at(mark.noted, mark.closed ? "" : std::to_string(to_micros(mark.through)));
      Note& kept = notes[std::string(spool_prefix) + mark.spool];
      if (note.number >= kept.number) kept = note;
    }
    return write_notes(*client_, notes, deadline);
  }

  Result<std::optional<Time>> complete_through(Deadline deadline) override {
    const Note complete = TRY(note("complete", deadline));
    return complete.number == 0 ? std::nullopt : std::optional(complete.time());
  }

  Result<std::vector<SpoolMark>> open_spools(Deadline deadline) override {
    TRY(schema_.ensure(deadline));
    const Notes notes = TRY(read_notes(*client_, fmt::format("name LIKE '{}%'", spool_prefix), deadline));
    std::vector<SpoolMark> marks;
    for (const auto& [name, note] : notes) {
      if (const auto through = parse_integer<std::int64_t>(note.text)) {
        marks.push_back(
            {.spool = name.substr(spool_prefix.size()), .noted = note.time(), .through = from_micros(*through)});
      }
    }
    return marks;
  }

  Result<bool> fold(Deadline deadline) override {
    TRY(schema_.ensure(deadline));
    return folder_.step(deadline);
  }

  Result<void> reset(const ClickedLink& link, Time time, Deadline deadline) override {
    TRY(schema_.ensure(deadline));
    time = storable(time);
    const std::string name = owned(link).second;
    const std::string is_link = "link = " + literal(name);
    const std::string as_late = fmt::format("max(announced AND time >= {} AND workspace = {})", to_micros(time),
                                            std::to_underlying(link.workspace));
    if (!TRY(Resets::read(*client_, is_link, as_late, deadline)).empty()) return {};

    const auto write = [&](bool announced) {
      RowWriter row;
      row.add(name, time, link.workspace, announced);
      return client_->insert("resets (link, time, workspace, announced)", row, deadline);
    };
    TRY(write(false));
    TRY(refold_rest_of_day(link.workspace, is_link, time, deadline));
    Changes changes(clock_.now());
    changes.add(link.workspace, name);
    TRY(changes.write(*client_, deadline));
    return write(true);
  }

  Result<bool> hand_over(WorkspaceId from, WorkspaceId to, Deadline deadline) override {
    TRY(schema_.ensure(deadline));
    const Heirs heirs = TRY(Heirs::read(*client_, {from, to}, deadline));
    if (heirs.of(from) != from || heirs.of(to) == from) return false;
    RowWriter row;
    row.add(from, heirs.of(to), clock_.now());
    TRY(client_->insert("heirs (workspace, heir, noted)", row, deadline));
    return false;
  }

  Result<std::map<WorkspaceId, Served>> served(Month month, std::optional<WorkspaceId> only,
                                               Deadline deadline) override {
    TRY(schema_.ensure(deadline));
    return read_bills(*client_, month, only, deadline);
  }

  Result<std::string> resets_cursor(Deadline deadline) override { return TRY(note("resets_cursor", deadline)).text; }

  Result<void> set_resets_cursor(const std::string& cursor, Deadline deadline) override {
    const Note before = TRY(note("resets_cursor", deadline));
    return write_notes(*client_, {{"resets_cursor", note_at(std::max(clock_.now(), before.time() + 1us), cursor)}},
                       deadline);
  }

  Result<std::optional<Time>> earliest(const ClickScope& scope, Deadline deadline) override {
    View view = TRY(view_of(scope, deadline));
    view.selection.detail = Detail::starts;
    std::optional<Time> first;
    const auto find = [&] {
      return select("SELECT start FROM ({}) ORDER BY start LIMIT 1", view.selection, view.progress, deadline,
                    [&](RowReader& row) { first = row.time(); });
    };
    const std::array all_time{Time(), end_of_time};
    narrow(view, all_time);
    TRY(find());
    if (!first) return first;

    // Again, in that day alone, from the finest tier that is kept there.
    const Time day = round_down(*first, 24h);
    const Duration width = retention_.at(clock_.now()).width_at(day);
    std::vector<Time> edges;
    for (Time edge = day; edge < day + 24h; edge += width) edges.push_back(edge);
    view.selection.range = {.since = day, .until = day + 24h};
    view.selection.edges = edges;
    TRY(find());
    return first;
  }

  Result<Tally> tally(const TallyRequest& request, Deadline deadline) override {
    View view = TRY(view_of(request.scope, deadline));
    view.selection.detail = Detail::labels;
    Tally tally{.buckets = Series(request.edges.size() - 1)};
    const std::string links = view.selection.where;
    if (!narrow(view, request.edges)) return tally;
    TRY(client_->select(
        fmt::format(fmt::runtime(embedded::queries_sql::tally),
                    fmt::arg("cells", selected_rows(view.selection, view.progress)),
                    fmt::arg("filters", filters_of(request))),
        deadline, [&](RowReader& row) { add_to_tally(tally, request.edges, view.progress.ageing.sighted, row); },
        reporting));

    const std::uint64_t clicks = std::reduce(tally.buckets.begin(), tally.buckets.end());
    if (clicks == 0 || !request.can_tell_visitors() || tally.visitors.ceiling() == 0) return tally;
    const Ranges range{view.selection.range};
    const std::string where =
        fmt::format("{} AND {} AND {} AND {} AND time >= {}", within("span", cover(range, 24h)), within("time", range),
                    links, filters_of(request), view.selection.resets.time());
    tally.visitors = TRY(sample_visitors(*client_, where, clicks, deadline));
    return tally;
  }

  Result<std::vector<Series>> series(std::span<const ClickedLink> links, std::span<const Time> edges,
                                     Deadline deadline) override {
    std::map<Owned, Series> found;
    for (const ClickedLink& link : links) found.try_emplace(owned(link), edges.size() - 1);
    if (links.empty()) return std::vector<Series>();
    View view = TRY(view_of(links, deadline));
    if (narrow(view, edges)) {
      TRY(select("SELECT workspace, link, start, sum(n) FROM ({}) GROUP BY workspace, link, start", view.selection,
                 view.progress, deadline, [&](RowReader& row) {
                   const auto series = found.find(view.owner(row));
                   const Time start = row.time();
                   const std::uint64_t count = row.number();
                   if (series != found.end()) add_to_bucket(series->second, edges, start, count);
                 }));
    }
    std::vector<Series> all;
    all.reserve(links.size());
    for (const ClickedLink& link : links) all.push_back(found[owned(link)]);
    return all;
  }

  Result<std::vector<LinkTotals>> totals(std::span<const ClickedLink> links, Deadline deadline) override {
    if (links.empty()) return std::vector<LinkTotals>();
    const View view = TRY(view_of(links, deadline));
    std::map<Owned, LinkTotals> found;
    TRY(select("SELECT workspace, link, sum(n), sumIf(n, bot = 0), max(latest) FROM ({}) GROUP BY workspace, link",
               view.selection, view.progress, deadline, [&](RowReader& row) {
                 LinkTotals& totals = found[view.owner(row)];
                 totals.clicks += row.number();
                 totals.human_clicks += row.number();
                 totals.last_clicked_at = std::max(totals.last_clicked_at, std::optional(row.time()));
               }));
    std::vector<LinkTotals> all;
    all.reserve(links.size());
    for (const ClickedLink& link : links) all.push_back(found[owned(link)]);
    return all;
  }

  Result<ChangedTotals> changed_totals(std::string_view cursor, std::size_t limit, Deadline deadline) override {
    TRY(schema_.ensure(deadline));
    FeedPlace place = FeedPlace::of(cursor);
    if (place.began == Time()) place.began = clock_.now();
    std::vector<Owned> names = TRY(changed_links(place, limit + 1, deadline));
    ChangedTotals changes{.more = names.size() > limit};
    if (changes.more) {
      names.resize(limit);
      place.last = names.back();
    } else {
      place = {.since = place.began};
    }
    changes.cursor = place.cursor();

    std::set<WorkspaceId> workspaces;
    for (const auto& [workspace, name] : names) workspaces.insert(workspace);
    const Heirs heirs = TRY(Heirs::read(*client_, workspaces, deadline));
    std::vector<ClickedLink> links;
    links.reserve(names.size());
    for (const auto& [workspace, name] : names)
      links.push_back({.workspace = heirs.of(workspace), .key = link_key(name)});
    const std::vector<LinkTotals> sums = TRY(totals(links, deadline));
    for (std::size_t i = 0; i < links.size(); ++i) changes.entries.push_back({.link = links[i], .totals = sums[i]});
    return changes;
  }

 private:
  /// All that a question about some links needs to know before it reads their clicks.
  struct View {
    Heirs heirs;
    Selection selection;
    Progress progress;

    /// Reads a workspace and a link.
    Owned owner(RowReader& row) const { return {heirs.of(row.workspace()), std::string(row.text())}; }
  };

  Result<View> view_of(const ClickScope& scope, Deadline deadline) {
    if (!scope.links) return view_of({scope.workspace}, std::nullopt, deadline);
    std::string names;
    for (const LinkKey& key : *scope.links) list_add(names, literal(link_name(key.domain, key.code)));
    return view_of({scope.workspace}, among("link", names), deadline);
  }

  Result<View> view_of(std::span<const ClickedLink> links, Deadline deadline) {
    std::set<WorkspaceId> workspaces;
    std::string names;
    for (const ClickedLink& link : links) {
      workspaces.insert(link.workspace);
      list_add(names, literal(owned(link).second));
    }
    return view_of(workspaces, among("link", names), deadline);
  }

  Result<View> view_of(const std::set<WorkspaceId>& workspaces, const std::optional<std::string>& links,
                       Deadline deadline) {
    TRY(schema_.ensure(deadline));
    View view;
    view.heirs = TRY(Heirs::read(*client_, workspaces, deadline));
    const std::string owned_by = view.heirs.owned_by(workspaces);
    view.selection.where = links ? fmt::format("{} AND {}", owned_by, *links) : owned_by;
    view.selection.resets = TRY(Resets::read(
        *client_, links.value_or("1"), links ? "count() > 0" : fmt::format("max({})", owned_by), deadline, reporting));
    view.progress = TRY(Progress::read(*client_, deadline));
    return view;
  }

  /// Keeps to the buckets, and to what is kept. False if that leaves nothing.
  bool narrow(View& view, std::span<const Time> edges) const {
    Selection& selection = view.selection;
    selection.where += fmt::format(" AND day >= {}", view.progress.ageing.pruned.back());
    selection.edges = edges;
    selection.range = {.since = storable(std::max(edges.front(), retention_.at(clock_.now()).since.back())),
                       .until = storable(edges.back())};
    return selection.range.since < selection.range.until;
  }

  Result<void> select(fmt::format_string<std::string> over_rows, const Selection& selection, const Progress& progress,
                      Deadline deadline, FunctionRef<void(RowReader&)> read_row) {
    return client_->select(fmt::format(over_rows, selected_rows(selection, progress)), deadline, read_row, reporting);
  }

  Result<Note> note(const std::string& name, Deadline deadline) {
    TRY(schema_.ensure(deadline));
    return TRY(read_notes(*client_, "name = " + literal(name), deadline))[name];
  }

  /// The buckets that hold a reset each need a cell for their rest, in every day of arrival that has clicks there.
  Result<void> refold_rest_of_day(WorkspaceId workspace, const std::string& is_link, Time reset, Deadline deadline) {
    const Heirs heirs = TRY(Heirs::read(*client_, {workspace}, deadline));
    const Day closed = TRY(Ageing::read(*client_, deadline)).closed;
    const Range rest{.since = round_down(reset, 1min), .until = round_down(reset, 24h) + 24h};
    std::vector<Unfolded> marks;
    TRY(client_->select(fmt::format("SELECT DISTINCT toUInt64(day) FROM raw WHERE day >= {} AND {} AND {} AND {}",
                                    closed, within("span", {rest}), heirs.owned_by({heirs.of(workspace)}), is_link),
                        deadline,
                        [&](RowReader& row) {
                          mark_unfolded(marks, static_cast<Day>(row.number()), 0,
                                        {{.since = reset, .until = reset + 1us}}, clock_.now());
                        },
                        {.time = true, .recency = true}));
    return write_unfolded(*client_, marks, deadline);
  }

  /// The next of a pass, in order.
  Result<std::vector<Owned>> changed_links(const FeedPlace& place, std::size_t limit, Deadline deadline) {
    std::set<Owned> names;
    const auto add = [&](std::string_view table, const std::string& where) {
      return client_->select(
          fmt::format(fmt::runtime(embedded::queries_sql::links_in), fmt::arg("table", table), fmt::arg("where", where),
                      fmt::arg("workspace", std::to_underlying(place.last.first)),
                      fmt::arg("link", literal(place.last.second)), fmt::arg("limit", limit)),
          deadline, [&](RowReader& row) { names.insert({row.workspace(), std::string(row.text())}); }, reporting);
    };
    const Time settled = storable(place.since - Changes::settling);
    const Day sealed = TRY(Ageing::read(*client_, deadline)).sealed;
    if (place.since == Time() || day_of(settled) < sealed) {
      TRY(add("changes", "1"));
      TRY(add("sums", in_level(tier_widths.size()) + " AND span = 0"));
    } else {
      // Changes aren't written in the order of their times, so each is looked for once more when it must be there.
      const Ranges times{{.since = place.since, .until = end_of_time},
                         {.since = settled, .until = storable(place.began - Changes::settling)}};
      TRY(add("changes",
              fmt::format("span >= {} AND {}", to_micros(round_down(settled, Changes::span)), within("noted", times))));
    }
    std::vector<Owned> first(names.begin(), names.end());
    first.resize(std::min(first.size(), limit));
    return first;
  }

  const std::unique_ptr<Client> client_;
  const Retention retention_;
  const Clock& clock_;
  Schema schema_;
  Intake intake_;
  Folder folder_;
};

Result<Duration> keep_raw_of(const ServiceUrl& url) {
  TRY(url.only_options({"cluster", "keep_raw"}));
  const std::string text = url.option("keep_raw");
  const Result<Duration> kept = parse_duration(text.empty() ? "7d" : text);
  if (!kept || *kept < 24h || *kept > 90 * 24h) {
    return invalid("invalid_setting", fmt::format("The option keep_raw of {} must be from 1d to 90d.", url.shown()));
  }
  return kept;
}

}  // namespace

Result<std::unique_ptr<ClickStore>> open_click_store(const ClickStoreOptions& options, const Clock& clock,
                                                     Metrics& metrics) {
  TRY(options.retention.check());
  const Duration keep_raw = TRY(keep_raw_of(options.url));
  auto client = TRY(Client::make(options.url, metrics));
  return std::make_unique<Store>(std::move(client), options, keep_raw, clock, metrics);
}

Result<SchemaVersion> examine_click_store(const ServiceUrl& url, Deadline deadline) {
  TRY(keep_raw_of(url));
  Metrics unread;
  const std::unique_ptr<Client> client = TRY(Client::make(url, unread));
  return Schema(*client).examine(deadline);
}

}  // namespace atajo::clickhouse
