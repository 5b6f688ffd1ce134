#include "transfer/importer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "accounts/audit.h"
#include "base/crypto.h"
#include "base/text.h"
#include "links/code.h"

namespace atajo {
namespace {

/// Large, since each transaction rewrites much of the index of codes; bounded, since a server's writes wait for it.
constexpr std::size_t batch_rows = 10'000;
constexpr std::uint64_t batch_bytes = 8 << 20;
constexpr Duration batch_time = 60s;

Result<Status> read_status(const std::string& cell) {
  if (const auto status = cell.empty() ? Status::active : parse_status(ascii_lower(cell))) return *status;
  return invalid("invalid_row",
                 fmt::format("{} is not a status. Use one of: {}.", quote(cell), fmt::join(status_names, ", ")));
}

Error taken(const Link& link, std::string_view how) {
  return fail(Error::Kind::conflict, "alias_taken",
              fmt::format("The code {} {}, and is never overwritten.", quote(link.key.code), how))
      .error();
}

}  // namespace

Importer::Importer(LinkRepository& links, const DestinationPolicy& destinations, Screen& screen, const Bars& bars,
                   const Clock& clock, ImportOptions options)
    : links_(links),
      destinations_(destinations),
      screen_(screen),
      bars_(bars),
      clock_(clock),
      options_(std::move(options)) {}

Result<void> Importer::run(CsvSource& source, FunctionRef<void()> on_progress) {
  while (!source.done()) {
    std::vector<NumberedRow> rows;
    const std::uint64_t until = source.bytes_read() + batch_bytes;
    Result<void> read;
    while (read && !source.done() && rows.size() < batch_rows && source.bytes_read() < until) read = source.read(rows);
    TRY(store(rows));
    TRY(std::move(read));
    on_progress();
  }
  return {};
}

Result<Link> Importer::to_link(const Result<ImportRow>& row) const {
  if (!row) return Failure(row.error());
  if (row->code.empty()) return invalid("invalid_row", "It has no short code.");
  if (row->url.empty()) return invalid("invalid_row", "It has no URL.");
  const Time now = clock_.now();
  Link link{.workspace = options_.owner.workspace,
            .creator = options_.owner.user_id,
            .created_at = now,
            .updated_at = now,
            .custom = true};
  link.key.code = TRY(Code::imported(row->code)).text();
  link.destination = TRY(destinations_.read(row->url)).text();
  if (!row->expires_at.empty()) link.expires_at = TRY(parse_time(row->expires_at, BareDate::end_of_day));
  link.status = status_at(TRY(read_status(row->status)), link.expires_at, now);
  return link;
}

/// A row that won't redirect goes in unscreened, so that its code stays taken and an export can be imported whole. If
/// it is ever revived, the lists still apply to each visit.
std::vector<Result<Link>> Importer::screened_links(const std::vector<NumberedRow>& rows, Deadline deadline) {
  const auto is_live = [](const Result<Link>& link) { return link && link->status == Status::active; };
  std::vector<Result<Link>> links;
  std::vector<std::string_view> destinations;
  links.reserve(rows.size());
  for (const NumberedRow& row : rows) {
    if (const Result<Link>& link = links.emplace_back(to_link(row.row)); is_live(link))
      destinations.emplace_back(link->destination);
  }
  const std::vector<Verdict> verdicts =
      screen_.judge({.account = options_.owner}, destinations, Screen::Occasion::import, deadline);
  auto verdict = verdicts.begin();
  for (Result<Link>& link : links) {
    if (!is_live(link)) continue;
    if (const Result<void> applied = verdict++->apply(*link); !applied) link = Failure(applied.error());
  }
  return links;
}

Result<void> Importer::store(const std::vector<NumberedRow>& rows) {
  const Deadline deadline = deadline_in(batch_time);
  std::vector<Result<Link>> screened = screened_links(rows, deadline);
  std::vector<LinkRepository::New> links;
  std::vector<std::size_t> numbers;
  std::vector<std::pair<std::size_t, Error>> refusals;
  const std::uint64_t first_token = random_number();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::size_t number = rows[i].number;
    if (Result<Link>& link = screened[i]) {
      links.push_back({.link = std::move(*link), .token = static_cast<Token>(first_token + number)});
      numbers.push_back(number);
    } else {
      refusals.emplace_back(number, link.error());
    }
  }

  const Holders holders = TRY(options_.dry_run ? rehearse(links, deadline) : insert(links, deadline));
  for (std::size_t i = 0; i < links.size(); ++i) {
    const Link& link = links[i].link;
    const std::optional<Holder>& holder = holders[i];
    if (!holder) {
      ++tally_.imported;
    } else if (holder->destination_hash != holder_of(link).destination_hash) {
      refusals.emplace_back(numbers[i], taken(link, "already leads somewhere else"));
    } else if (holder->active && link.status != Status::active && !link.marks.flagged) {
      refusals.emplace_back(numbers[i],
                            taken(link, fmt::format("is {} in the file but active here", name_of(link.status))));
    } else {
      ++tally_.present;
    }
  }

  std::ranges::sort(refusals, {}, &std::pair<std::size_t, Error>::first);
  for (const auto& [number, error] : refusals) options_.on_refusal(number, error);
  tally_.refused += refusals.size();
  return {};
}

Importer::Holder Importer::holder_of(const Link& link) const {
  return {.destination_hash = digest_number({link.destination}),
          .active = link.status_at(clock_.now()) == Status::active && bar_of(link, &bars_) == Bar::none};
}

Result<Importer::Holders> Importer::insert(const std::vector<LinkRepository::New>& links, Deadline deadline) {
  const std::vector<Outcome> outcomes = TRY(links_.insert(links, actors::import, deadline));
  std::vector<LinkKey> refused;
  for (std::size_t i = 0; i < links.size(); ++i) {
    if (outcomes[i] == Outcome::refused) refused.push_back(links[i].link.key);
  }
  const auto stored = TRY(links_.get(refused, Freshness::latest, deadline));
  auto holder = stored.begin();
  Holders holders(links.size());
  for (std::size_t i = 0; i < links.size(); ++i) {
    if (outcomes[i] == Outcome::refused) holders[i] = holder_of(holder++->value_or(Link{}));
  }
  return holders;
}

Result<Importer::Holders> Importer::rehearse(const std::vector<LinkRepository::New>& links, Deadline deadline) {
  std::vector<LinkKey> keys(links.size());
  std::ranges::transform(links, keys.begin(), [](const LinkRepository::New& entry) { return entry.link.key; });
  const auto stored = TRY(links_.get(keys, Freshness::latest, deadline));
  Holders holders(links.size());
  for (std::size_t i = 0; i < links.size(); ++i) {
    if (const std::optional<Link>& holder = stored[i]) {
      holders[i] = holder_of(*holder);
    } else if (const auto [earlier, first] = rehearsed_.try_emplace(keys[i].code, holder_of(links[i].link)); !first) {
      holders[i] = earlier->second;
    }
  }
  return holders;
}

}  // namespace atajo
