// The small things that clients send (a short link's path, keys, names, cursors), and records and settings as stored.

#include <fmt/core.h>

#include <array>
#include <span>

#include "abuse/block.h"
#include "abuse/classifier/model.h"
#include "accounts/credentials.h"
#include "api/identity.h"
#include "api/visit.h"
#include "backends/postgres/encoding.h"
#include "backends/sqlite/clicks/page.h"
#include "backends/sqlite/clicks/store.h"
#include "backends/sqlite/stores.h"
#include "backends/timed_log/timed_log.h"
#include "backup/backup_settings.h"
#include "base/bytes.h"
#include "base/crypto.h"
#include "base/quantity.h"
#include "http/head.h"
#include "ledger/ledger.h"
#include "links/code.h"
#include "links/link_format.h"
#include "links/manage_token.h"
#include "links/qr.h"
#include "links/setting_record.h"
#include "regions/layout.h"
#include "target.h"
#include "webhooks/webhooks.h"

namespace atajo::fuzz {
namespace {

Deadline unhurried() { return deadline_in(5min); }

class StoppedClock final : public Clock {
 public:
  [[nodiscard]] Time now() const override { return today; }
};

/// Stores on SQLite with a few rows in each, which no input changes. Nothing sends the webhooks' deliveries.
struct Stock {
  static constexpr auto workspace = static_cast<WorkspaceId>(1);
  static constexpr std::array<std::string_view, 5> codes{"abc", "Abc", "caf\u00e9", "a/b", "\U0001F600"};

  Stock() {
    std::vector<Link> made;
    std::vector<std::string> tags;
    for (const std::string_view code : codes) {
      tags.emplace_back(code);
      const Time at = today - std::chrono::hours(made.size() / 2);
      const Link& link = made.emplace_back(Link{.key = {.code = std::string(code)},
                                                .workspace = workspace,
                                                .created_at = at,
                                                .updated_at = at,
                                                .destination = "https://example.com/",
                                                .tags = tags});
      const Record record{.key = record_key(link.key), .token = random_token(), .body = encode_link(link)};
      require(write_version(*links, {.record = record, .at = at}, unhurried()) == true, "a link is stored");
      // Each also makes an entry in the audit log.
      webhook = webhooks.create(owner, json::object{{"url", "https://hooks.example.com/"}}, unhurried()).value().id;
    }
    require(catalogue->put(made, unhurried()).has_value(), "the links are indexed");
    for (int i = 0; i < 5; ++i)
      require(webhooks.send_test(owner, webhook, unhurried()).has_value(), "a test is queued");
  }

  StoppedClock clock;
  Metrics metrics;
  std::unique_ptr<LinkStore> links = sqlite::open_link_store(own_folder()).value();
  std::unique_ptr<Catalogue> catalogue = sqlite::open_catalogue(own_folder()).value();
  std::unique_ptr<AccountStore> accounts = sqlite::open_account_store(own_folder()).value();
  std::unique_ptr<LedgerStore> books = sqlite::open_ledger_store(own_folder()).value();
  std::unique_ptr<WebhookStore> hooks = sqlite::open_webhook_store(own_folder()).value();
  std::unique_ptr<ClickStore> clicks =
      sqlite::open_click_store({.path = own_folder() + "/clicks.db"}, clock, metrics).value();

  LinkCache cache{std::size_t{1} << 20U, metrics};
  Resolver resolver{*links, cache, clock, metrics, true};
  LinkRepository repository{*links, cache, *catalogue, clock, metrics};
  Credentials credentials{*accounts, clock, metrics};
  Ledger ledger{{*books, *accounts, *links, *catalogue, *clicks}, credentials, repository, clock, metrics};
  WebhookSettings settings{.queue_size = 100};
  Webhooks webhooks{*hooks, *links, settings, clock};
  Caller owner{.account = Account{.user_id = "u_1", .workspace = workspace}};
  std::string webhook;
};

Stock& stock() {
  static Stock the_stock;
  return the_stock;
}

// From clients.

void check_asked(const http::Request& request, Resolution& resolution) {
  std::string buffer;
  require(api::asked_by(request, {.removed = true}, buffer).code.empty(), "a removed domain has no codes");
  const api::Asked asked = api::asked_by(request, {}, buffer);
  const std::string plain = percent_decoded(request.path.substr(1));
  require(plain.starts_with(asked.code), "a code is the start of its path");
  require(!asked.preview || (request.method != "POST" && plain.at(asked.code.size()) == '+'),
          "only a plus asks for a preview");

  const std::string escaped = '/' + percent_encoded(plain);
  std::string other_buffer;
  const api::Asked again = api::asked_by({.method = request.method, .path = escaped}, {}, other_buffer);
  require(again.code == asked.code && again.preview == asked.preview, "a path means the same however it is escaped");

  require(stock().resolver.resolve("", asked.code, unhurried(), resolution).has_value(), "any path can be looked up");
  require(is_storable(resolution.code), "a store is asked only for text");
  require(resolution.found == (std::ranges::count(Stock::codes, resolution.code) > 0), "only a link's code finds it");
  require(std::ranges::count(Stock::codes, asked.code) == 0 || resolution.code == asked.code,
          "a code as it is spelt comes before any other");
  Resolution remembered;
  require(!stock().resolver.resolve_from_memory("", asked.code, today, remembered) ||
              (remembered.found == resolution.found && remembered.code == resolution.code),
          "memory and the store find the same link");
}

/// The head of a request.
void check_visit(std::string_view input) {
  static const TrustedProxies nobody;
  http::Head head;
  if (http::parse_head(input, head).value_or(0) == 0) return;
  const http::Request request = head.request(IpAddress::v4(1), "");
  Resolution resolution;
  check_asked(request, resolution);

  const Visit visit = api::visit_of(request, resolution, nobody, today);
  require(visit.origin.address == request.peer, "a visitor can't choose an address");
  const std::string query = fmt::format("&{}&", request.query);
  require(visit.qr == (query.contains("&qr&") || query.contains("&qr=")), "only the parameter qr marks a scan");
  require(!visit.prefetch || ascii_lower(input).contains("pre"), "a prefetch is announced");
  std::vector<http::Header> headers(request.headers.begin(), request.headers.end());
  headers.push_back({.name = "Sec-Purpose", .value = "prefetch"});
  require(api::is_prefetch({.headers = headers}), "no other header hides a prefetch");
}

/// The head of a request.
void check_key_headers(std::string_view input) {
  http::Head head;
  if (http::parse_head(input, head).value_or(0) == 0) return;
  const http::Request request = head.request(IpAddress::v4(1), "");
  const http::Header* plain = request.find("X-API-Key");
  const std::string_view authorization = request.header("Authorization");
  const Result<std::optional<std::string_view>> key = api::key_of(request);
  if (!accepted(key)) {
    require(key.error().kind == Error::Kind::unauthenticated && request.find("Authorization") != nullptr,
            "only an Authorization header is refused, and with 401");
    return;
  }
  require(plain == nullptr || *key == plain->value, "X-API-Key is never passed over");
  require(!ascii_lower(authorization).starts_with("bearer ") || *key == trim(authorization.substr(7)),
          "a bearer's key is never passed over");
  require(!*key || plain != nullptr || ascii_lower(authorization).starts_with("bearer "), "no other scheme is a key");
}

void check_manage_token(std::string_view text) {
  static const std::string seed = digest({"seed"});
  static const std::string start = std::string(manage_token::prefix) + std::string(32, 'x');
  for (const std::string& token : {std::string(text), start + base64url(text)}) {
    const std::optional<LinkKey> key = manage_token::link_of(token);
    if (!key) continue;
    require(is_storable(key->domain) && is_storable(key->code), "whatever a token names can be looked up");
    const std::string made = manage_token::make(*key, seed);
    require(is_visible(made) && manage_token::link_of(made) == key, "a token names the link that it was made for");
  }
}

void check_names(std::string_view text) {
  if (const std::optional<WorkspaceId> workspace = parse_workspace(text)) {
    require(*workspace > WorkspaceId::none && format_workspace(*workspace) == text, "a workspace has one spelling");
  }
  if (const std::optional<Colour> colour = Colour::parse(text)) {
    const std::string six = fmt::format("{:02x}{:02x}{:02x}", colour->red, colour->green, colour->blue);
    const std::string typed = ascii_lower(text.substr(text.starts_with('#') ? 1 : 0));
    require(typed.size() == 3 ? six == fmt::format("{0}{0}{1}{1}{2}{2}", typed[0], typed[1], typed[2]) : six == typed,
            "a colour is its three or six digits");
  }
  constexpr std::string_view base = "https://s.example/go/";
  const std::string code = code_in(text, base);
  require(code_in(std::string(base) + percent_encoded(code), base) == code, "a code is found in its short URL");
}

// Cursors.

struct Listed {
  std::vector<std::string> rows;
  std::optional<std::string> next;
};

using Lister = Result<Listed> (*)(const std::string& cursor, std::size_t limit);

template <LinkOrder Order, bool Ascending>
Result<Listed> list_links(const std::string& cursor, std::size_t limit) {
  const LinkFilter filter{.workspace = Stock::workspace, .now = today, .order = Order, .ascending = Ascending};
  const KeyPage page = TRY(stock().catalogue->list(filter, cursor, limit, unhurried()));
  Listed listed{.next = page.next};
  for (const LinkKey& key : page.keys) listed.rows.push_back(key.code);
  return listed;
}

Result<Listed> list_tags(const std::string& cursor, std::size_t limit) {
  const TagPage page = TRY(stock().catalogue->tags(Stock::workspace, "", cursor, limit, unhurried()));
  Listed listed{.next = page.next};
  for (const TagCount& count : page.tags) listed.rows.push_back(count.tag);
  return listed;
}

Result<Listed> list_audit(const std::string& cursor, std::size_t limit) {
  // The empty cursor would have the bookkeeper add to the log.
  const AuditQuestion question{.cursor = cursor.empty() ? cursor_of(AuditPlace()) : cursor, .limit = limit};
  const AuditPage page = TRY(stock().ledger.search(question, unhurried()));
  Listed listed;
  if (page.next) listed.next = cursor_of(*page.next);
  for (const AuditPage::Found& found : page.entries) listed.rows.push_back(found.entry.subject);
  return listed;
}

Result<Listed> list_deliveries(const std::string& cursor, std::size_t limit) {
  const DeliveryPage page =
      TRY(stock().webhooks.deliveries(stock().owner, stock().webhook, std::nullopt, cursor, limit, unhurried()));
  Listed listed{.next = page.next};
  for (const Delivery& delivery : page.deliveries) listed.rows.push_back(delivery.id);
  return listed;
}

/// The input is tried as a cursor, and as the bytes in one.
template <Lister List>
void check_cursor(std::string_view input) {
  constexpr std::size_t limit = 3;
  static const std::vector<std::string> all = List("", 100).value().rows;
  require(all.size() > limit, "a list has several pages");
  for (const std::string& cursor : {std::string(input), base64url(input)}) {
    Result<Listed> page = List(cursor, limit);
    if (!accepted(page)) {
      require(page.error().field == "cursor", "a bad cursor is the client's fault");
      continue;
    }
    std::vector<std::string> rows = page->rows;
    for (std::size_t pages = 1; page->next; ++pages) {
      require(is_visible(*page->next) && pages <= all.size(), "a list ends, and its cursors are safe in a URL");
      page = List(*page->next, limit);
      require(page && page->rows.size() <= limit, "a list takes the cursor that it gave");
      rows.insert(rows.end(), page->rows.begin(), page->rows.end());
    }
    require(rows.size() <= all.size() && std::ranges::equal(rows, std::span(all).last(rows.size())),
            "from any cursor, the pages are the rest of the list");
  }
}

// Stored.

void check_block(std::string_view body) {
  const Result<Block> block = decode_block(body);
  if (!accepted(block)) return;
  require(decode_block(encode_block(*block)) == *block, "a block comes back whole from its record");
  require(is_visible(block->id()) && to_json(*block).contains("id"), "any block can be named and shown");
}

void check_setting_values(std::string_view body) {
  const Result<SettingValues> values = decode_setting_values(body);
  if (!accepted(values)) return;
  std::string written;
  ByteWriter(written).number(1);
  for (const auto& [name, value] : *values) ByteWriter(written).text(name).text(value);
  require(decode_setting_values(written) == *values, "settings come back whole from their record");
  require(values->empty() || !decode_setting_values(written.substr(0, written.size() - 1)),
          "settings that are cut short are refused");
}

void check_log_entry(std::string_view bytes) {
  const Result<std::vector<Change>> changes = timed_log::decode(bytes);
  if (!accepted(changes)) return;
  const std::string written = timed_log::encode(*changes);
  require(timed_log::decode(written) == *changes, "changes come back whole from their entry");
  require(!timed_log::decode(written.substr(0, written.size() - 1)), "an entry that is cut short is refused");
}

class EmptyLog final : public timed_log::Source {
 public:
  Result<std::vector<timed_log::Position>> list(std::int64_t /*bucket*/, timed_log::Position /*after*/,
                                                std::size_t /*limit*/, Deadline /*deadline*/) override {
    return {};
  }
  Result<std::vector<timed_log::Entry>> read(std::span<const timed_log::Position> positions,
                                             Deadline /*deadline*/) override {
    return std::vector<timed_log::Entry>(positions.size());
  }
};

void check_log_cursor(std::string_view bytes) {
  constexpr timed_log::Terms terms{.landing = 5s, .retention = 10min};
  EmptyLog log;
  const Result<ChangePage> page = timed_log::changes(log, terms, base64url(bytes), 10, today, unhurried());
  require(page && page->changes.empty(), "an empty log has no changes");
  const Result<ChangePage> next = timed_log::changes(log, terms, page->next, 10, today, unhurried());
  require(next && !next->gap, "a log goes on from the cursor that it gave");
}

void check_slots(const regions::SlotMap& map) {
  require(regions::SlotMap::parse(map.to_string()) == map, "a map of slots reads back as it is written");
  Slots homed = 0;
  for (const std::string& region : map.regions()) {
    require(!region.empty() && is_visible(region), "a region has a name");
    homed ^= map.slots_of(region);
  }
  require(homed == all_slots, "every slot has one home");
}

void check_slot_map(std::string_view text) {
  if (const Result<regions::SlotMap> map = regions::SlotMap::parse(text); accepted(map)) check_slots(*map);
}

void check_layout(std::string_view body) {
  const Result<regions::Layout> layout = regions::decode_layout(body);
  if (!accepted(layout)) return;
  check_slots(layout->map);
  require(regions::decode_layout(regions::encode_layout(*layout)) == *layout, "a layout comes back from its record");
  require((layout->paused() != 0) == (layout->move && layout->move->to != layout->map), "only a move pauses slots");
}

/// The input is tried as a model's file, and as the body of one whose checksum is right.
void check_model(std::string_view input) {
  std::string sealed;
  ByteWriter(sealed).text(input).text(digest({input}));
  for (const std::string& text : {std::string(input), "atajo-classifier 1\n" + base64url(sealed)}) {
    const Result<UrlModel> model = UrlModel::parse(text);
    if (!accepted(model)) continue;
    require(model->hold_output > model->flag_output, "a model flags before it holds");
    const std::string written = model->to_text();
    const Result<UrlModel> again = UrlModel::parse(written);
    require(again && again->to_text() == written, "a model reads back as it is written");
  }
}

/// An address, and then the entries, a line each.
void check_address_policy(std::string_view input) {
  const std::optional<IpAddress> address = IpAddress::parse(take_line(input));
  std::vector<std::string> entries;
  while (!input.empty()) entries.emplace_back(take_line(input));
  const Result<AddressPolicy> policy = AddressPolicy::parse(entries);
  if (!accepted(policy) || !address) return;
  const bool usual = AddressPolicy().allows(*address);
  require(!usual || address->is_public(), "a webhook reaches no local address unless that is listed");
  const bool listed = std::ranges::any_of(entries, [&](const std::string& entry) {
    const std::optional<Cidr> block = Cidr::parse(entry);
    return parse_flag(entry).value_or(block && block->contains(*address));
  });
  require(policy->allows(*address) == (usual || listed), "a policy adds just the addresses that it lists");
}

void check_backup_place(std::string_view text) {
  // The option would read whichever file of this machine it names.
  if (percent_decoded(text).contains("password_file")) return;
  const Result<backup::Place> place = backup::Place::parse(text);
  if (!accepted(place)) return;
  require(place->bucket.has_value() == place->folder.empty(), "a place is either a bucket or a folder");
  if (place->bucket) {
    require(place->bucket->scheme == "s3", "a bucket is in S3");
    return;
  }
  const Result<backup::Place> again = backup::Place::parse(place->folder);
  require(!text.contains("://") && again && again->folder == place->folder, "a folder reads back, and is no URL");
}

void check_postgres_text(std::string_view text) {
  std::string stored;
  postgres::encode(text, stored);
  require(is_utf8(stored) && !stored.contains('\0'), "PostgreSQL takes any text once it is encoded");
  require(postgres::decode_text(stored).value_or(stored) == text, "any text comes back whole from PostgreSQL");
  require(postgres::decode_text(text).value_or("").size() <= text.size(), "no stored text grows when it is read");
  if (text.size() != sizeof(std::int64_t)) return;
  std::string number;
  postgres::encode(postgres::decode_integer(text), number);
  require(number == text, "a number comes back whole from PostgreSQL");
}

// SQLite's pages of clicks.

/// A few bytes can claim billions of equal rows, so only the first are packed again.
constexpr std::size_t rows_repacked = 64;

void check_packed_cells(const sqlite::clicks::Cells& cells) {
  const auto fields = [](const sqlite::clicks::Cells& of, std::size_t i) {
    return std::tuple(of[i].time, of[i].traits, of[i].count, of.visitor(i));
  };
  require(cells.size() > 0, "a page has cells");
  std::ignore = fields(cells, cells.size() - 1);
  std::vector<sqlite::clicks::Cell> first;
  for (std::size_t i = 0; i < std::min(cells.size(), rows_repacked); ++i) {
    first.emplace_back(cells[i]).visitor = cells.visitor(i);
  }
  const std::string packed = sqlite::clicks::Cells::pack(first);
  const auto again = sqlite::clicks::Cells::read(packed);
  require(again && again->size() == first.size(), "packed cells can be read");
  for (std::size_t i = 0; i < first.size(); ++i) require(fields(*again, i) == fields(cells, i), "a cell reads back");
}

void check_page_cells(std::string_view bytes) {
  if (const auto cells = sqlite::clicks::Cells::read(bytes)) check_packed_cells(*cells);
}

void check_page_summary(std::string_view bytes) {
  const auto summary = sqlite::clicks::Summary::read(bytes);
  if (!summary) return;
  check_packed_cells(summary->minutes);
  for (const sqlite::clicks::Cells& sums : summary->labels.values) check_packed_cells(sums);
  const auto& [people, bots] = summary->visitors;
  require((people.size() == 0) == (bots.size() == 0), "a summary has both samples or neither");
  if (people.size() > 0) std::ignore = people[people.size() - 1] + bots[bots.size() - 1];
}

void check_page_directory(std::string_view bytes) {
  constexpr std::size_t cell_count = 100;
  const auto directory = sqlite::clicks::Directory::read(bytes, cell_count);
  if (!directory) return;
  require(directory->lower_bound((*directory)[directory->size() - 1].link) <= directory->size(),
          "a search stays in its directory");
  std::vector<sqlite::clicks::Entry> first;
  for (std::size_t i = 0; i < std::min(directory->size(), rows_repacked); ++i) {
    const sqlite::clicks::Entry& entry = first.emplace_back((*directory)[i]);
    require(entry.begin <= entry.end && entry.end <= cell_count, "a link's cells are in its page");
    const ClickedLink link = sqlite::clicks::named_link(entry.link);
    const ClickedLink renamed = sqlite::clicks::named_link(sqlite::clicks::link_name(link));
    require(renamed.workspace == link.workspace && renamed.key == link.key, "a link's name reads back");
  }
  const auto fields = [](const sqlite::clicks::Entry& of) {
    return std::tuple(of.link, of.last_click, of.changed, of.begin, of.end, of.clicks, of.bots);
  };
  const std::string packed = sqlite::clicks::Directory::pack(first);
  const auto again = sqlite::clicks::Directory::read(packed, cell_count);
  require(again && again->size() == first.size(), "a packed directory can be read");
  for (std::size_t i = 0; i < first.size(); ++i) {
    require(fields((*again)[i]) == fields(first[i]), "a directory's entry reads back");
  }
}

}  // namespace

void fuzz_records(std::string_view input) {
  pick(input, {{'v', check_visit},
               {'k', check_key_headers},
               {'m', check_manage_token},
               {'n', check_names},
               {'L', check_cursor<list_links<LinkOrder::created_at, false>>},
               {'C', check_cursor<list_links<LinkOrder::clicks, true>>},
               {'T', check_cursor<list_tags>},
               {'A', check_cursor<list_audit>},
               {'D', check_cursor<list_deliveries>},
               {'b', check_block},
               {'s', check_setting_values},
               {'e', check_log_entry},
               {'f', check_log_cursor},
               {'r', check_slot_map},
               {'l', check_layout},
               {'u', check_model},
               {'a', check_address_policy},
               {'p', check_backup_place},
               {'t', check_postgres_text},
               {'c', check_page_cells},
               {'y', check_page_summary},
               {'d', check_page_directory}});
}

}  // namespace atajo::fuzz
