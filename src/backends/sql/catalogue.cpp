#include <fmt/core.h>

#include <deque>
#include <utility>

#include "backends/sql/catalogue.sql.h"
#include "backends/sql/stores.h"
#include "base/bytes.h"
#include "base/text.h"
#include "links/url.h"

namespace atajo::sql {
namespace {

namespace statements = embedded::catalogue_sql;

/// Spaces keep a word from matching across two fields.
std::string search_text(const Link& link) {
  std::string text = link.key.code + ' ' + link.destination + ' ' + link.title;
  for (const std::string& tag : link.tags) text += ' ' + tag;
  // People search for a URL as their browser shows it.
  if (link.destination.contains("xn--")) {
    if (const Result<Url> url = Url::parse(link.destination); url && url->host) text += ' ' + url->host->shown();
  }
  if (link.destination.contains('%')) {
    const std::string shown = percent_decoded(link.destination);
    if (is_utf8(shown) && !shown.contains('\0')) text += ' ' + shown;
  }
  return fold_for_search(text);
}

std::string containing(std::string_view word) {
  std::string pattern = "%";
  for (const char c : word) {
    if (c == '%' || c == '_' || c == '\\') pattern += '\\';
    pattern += c;
  }
  return pattern + '%';
}

Result<void> put_link(Transaction& transaction, const Link& link) {
  const auto& [domain, code] = link.key;
  const std::int64_t changed = TRY(transaction.execute(
      statements::put,
      {domain, code, static_cast<std::int64_t>(link.version), std::to_underlying(link.workspace),
       std::to_underlying(link.status), to_micros(link.created_at), value_of(link.expires_at), search_text(link)}));
  if (changed == 0) return {};
  if (link.version > 1) TRY(transaction.execute(statements::delete_tags, {domain, code}));
  for (const std::string& tag : link.tags) TRY(transaction.execute(statements::insert_tag, {domain, code, tag}));
  return {};
}

/// The query for one page of a list. Only its shape depends on the filter; users' text goes in parameters.
class ListQuery {
 public:
  explicit ListQuery(const LinkFilter& filter)
      : column_(order_names.at(std::to_underlying(filter.order))), ascending_(filter.ascending) {
    const std::string workspace = parameter(std::to_underlying(filter.workspace));
    text_ = fmt::format("SELECT domain, code, {}, id FROM links WHERE workspace = {}", column_, workspace);
    if (filter.status) {
      where(fmt::format("CASE WHEN status = {} AND expires_at <= {} THEN {} ELSE status END = {}",
                        std::to_underlying(Status::active), parameter(to_micros(filter.now)),
                        std::to_underlying(Status::expired), parameter(std::to_underlying(*filter.status))));
    } else {
      where(fmt::format("status <> {}", std::to_underlying(Status::deleted)));
    }
    for (const std::string& tag : filter.tags) {
      where(fmt::format("id IN (SELECT link FROM tags WHERE workspace = {} AND tag = {})", workspace, parameter(tag)));
    }
    for (const std::string& word : search_words(filter.search)) {
      where(fmt::format("search LIKE {} ESCAPE '\\'", parameter(patterns_.emplace_back(containing(word)))));
    }
  }

  Result<void> after(const std::string& cursor) {
    const std::string bytes = from_base64url(cursor).value_or("");
    ByteReader reader(bytes);
    const std::string value = parameter(static_cast<std::int64_t>(reader.number()));
    const std::string id = parameter(static_cast<std::int64_t>(reader.number()));
    if (!reader.ok() || !reader.done()) {
      return invalid("invalid_parameter",
                     "That cursor is not valid. Send the next_cursor of the page before, unchanged.", "cursor");
    }
    where(fmt::format("({}, id) {} ({}, {})", column_, ascending_ ? '>' : '<', value, id));
    return {};
  }

  Result<KeyPage> run(Database& database, std::size_t limit, Deadline deadline) {
    // One row more tells whether there is another page.
    text_ += fmt::format(" ORDER BY {0} {1}, id {1} LIMIT {2}", column_, ascending_ ? "ASC" : "DESC",
                         parameter(static_cast<std::int64_t>(limit + 1)));
    KeyPage page;
    std::string position;
    TRY(query(database, deadline, text_, values_, [&](const Row& row) {
      if (page.keys.size() == limit) {
        page.next = base64url(position);
        return;
      }
      page.keys.push_back({.domain = row.string(0), .code = row.string(1)});
      position.clear();
      ByteWriter(position)
          .number(static_cast<std::uint64_t>(row.integer(2)))
          .number(static_cast<std::uint64_t>(row.integer(3)));
    }));
    return page;
  }

 private:
  std::string parameter(Value value) {
    values_.push_back(value);
    return fmt::format("${}", values_.size());
  }

  void where(const std::string& condition) { text_ += " AND " + condition; }

  const std::string_view column_;
  const bool ascending_;
  std::string text_;
  Values values_;
  std::deque<std::string> patterns_;
};

class SqlCatalogue final : public Catalogue {
 public:
  explicit SqlCatalogue(std::shared_ptr<Database> database) : database_(std::move(database)) {}

  Result<void> put(std::span<const Link> links, Deadline deadline) override {
    return database_->write(deadline, [&](Transaction& transaction) -> Result<void> {
      for (const Link& link : links) TRY(put_link(transaction, link));
      return {};
    });
  }

  Result<void> put_totals(std::span<const std::pair<LinkKey, LinkTotals>> totals, Deadline deadline) override {
    return database_->write(deadline, [&](Transaction& transaction) -> Result<void> {
      for (const auto& [key, total] : totals) {
        TRY(transaction.execute(statements::put_totals, {key.domain, key.code, static_cast<std::int64_t>(total.clicks),
                                                         static_cast<std::int64_t>(total.human_clicks),
                                                         to_micros(total.last_clicked_at.value_or(Time()))}));
      }
      return {};
    });
  }

  Result<KeyPage> list(const LinkFilter& filter, const std::string& cursor, std::size_t limit,
                       Deadline deadline) override {
    ListQuery list(filter);
    if (!cursor.empty()) TRY(list.after(cursor));
    return list.run(*database_, limit, deadline);
  }

  Result<std::vector<LinkKey>> due(Time now, std::size_t limit, Deadline deadline) override {
    std::vector<LinkKey> keys;
    TRY(query(*database_, deadline, statements::due, {to_micros(now), static_cast<std::int64_t>(limit)},
              [&](const Row& row) { keys.push_back({.domain = row.string(0), .code = row.string(1)}); }));
    return keys;
  }

  Result<std::string> cursor(Feed feed, Deadline deadline) override {
    std::string cursor;
    TRY(query(*database_, deadline, statements::get_cursor, {std::to_underlying(feed)},
              [&](const Row& row) { cursor = row.string(0); }));
    return cursor;
  }

  Result<void> set_cursor(Feed feed, const std::string& cursor, Deadline deadline) override {
    return database_->write(deadline, [&](Transaction& transaction) -> Result<void> {
      TRY(transaction.execute(statements::set_cursor, {std::to_underlying(feed), Blob{cursor}}));
      return {};
    });
  }

  Result<void> clear(Deadline deadline) override {
    return database_->write(deadline, [](Transaction& transaction) -> Result<void> {
      for (const char* statement : {"DELETE FROM cursors", "DELETE FROM tags", "DELETE FROM links"}) {
        TRY(transaction.execute(statement, {}));
      }
      return {};
    });
  }

 private:
  std::shared_ptr<Database> database_;
};

}  // namespace

std::unique_ptr<Catalogue> make_catalogue(std::shared_ptr<Database> database) {
  return std::make_unique<SqlCatalogue>(std::move(database));
}

}  // namespace atajo::sql
