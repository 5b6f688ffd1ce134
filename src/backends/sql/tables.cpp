#include "backends/sql/tables.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <set>

#include "backends/sql/snapshot.h"
#include "base/bytes.h"

namespace atajo::sql {
namespace {

constexpr std::int64_t rows_a_page = 5000;
constexpr std::size_t bytes_a_page = 4 << 20;
constexpr std::size_t rows_an_insert = 50;

constexpr std::array<std::string_view, 3> catalogue_tables{"links", "tags", "tag_counts"};

/// The link store's, and those that hold only versions or places in the change log.
constexpr std::array<std::string_view, 6> tables_left_out{"records",        "changes", "log_start",
                                                          "schema_version", "cursors", "bookmarks"};

bool belongs(std::string_view table, Tables which) {
  if (std::ranges::count(tables_left_out, table) != 0 || table.starts_with("search_")) return false;
  return (std::ranges::count(catalogue_tables, table) != 0) == (which == Tables::catalogue);
}

/// The numbers are stored: each comes before a value.
enum class Stored : std::uint8_t { null, integer, text, blob };

struct Source {
  explicit Source(std::unique_ptr<Database> opened) : database(std::move(opened)), snapshot(*database) {}

  std::unique_ptr<Database> database;
  Snapshot snapshot;
};

struct Table {
  struct Column {
    std::string name;
    Stored type = Stored::null;
  };

  /// The names of those columns, with commas between.
  [[nodiscard]] std::string list(std::span<const std::size_t> indexes) const {
    std::string names;
    for (const std::size_t i : indexes) names += fmt::format(R"({}"{}")", names.empty() ? "" : ", ", columns[i].name);
    return names;
  }

  [[nodiscard]] std::string list_first(std::size_t count) const {
    std::vector<std::size_t> indexes(count);
    for (std::size_t i = 0; i < count; ++i) indexes[i] = i;
    return list(indexes);
  }

  std::string name;
  Source* source = nullptr;
  std::vector<Column> columns;

  /// Without a key nothing tells its rows apart, so all of them make one row of the dataset.
  std::vector<std::size_t> key;

  std::set<std::string> refers_to;
};

void append_value(std::string& out, const Table& table, const Row& row, std::size_t index) {
  const Table::Column& column = table.columns[index];
  const auto number = static_cast<int>(index);
  const Stored type = row.is_null(number) ? Stored::null : column.type;
  ByteWriter writer(out);
  writer.number(std::to_underlying(type));
  if (type == Stored::integer) {
    writer.number(static_cast<std::uint64_t>(row.integer(number)));
  } else if (type != Stored::null) {
    writer.text(column.name.ends_with("cursor") ? std::string_view() : row.bytes(number));
  }
}

/// Adds the values in `bytes`, which must be `count` of them. They borrow from it.
Result<void> add_values(Values& values, std::string_view bytes, std::size_t count) {
  ByteReader in(bytes);
  bool known = true;
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t type = in.number();
    Value& value = values.emplace_back();
    if (type == std::to_underlying(Stored::integer)) value = static_cast<std::int64_t>(in.number());
    if (type == std::to_underlying(Stored::text)) value = in.text();
    if (type == std::to_underlying(Stored::blob)) value = Blob{in.text()};
    known = known && type <= std::to_underlying(Stored::blob);
  }
  if (!known || !in.ok() || !in.done()) return invalid("damaged", "A row does not fit its table.");
  return {};
}

/// ($1, $2), ($3, $4), ...
std::string placeholders(std::size_t rows, std::size_t width) {
  std::string text;
  for (std::size_t i = 0; i < rows * width; ++i) {
    const std::string_view before = i % width == 0 ? "), (" : ", ";
    text += fmt::format("{}${}", i == 0 ? "(" : before, i + 1);
  }
  return text + ')';
}

Result<void> describe(Transaction& transaction, const Dialect& dialect, Tables which, Source& source,
                      std::map<std::string, Table>& tables) {
  static const std::map<std::string_view, Stored> types{
      {"integer", Stored::integer}, {"text", Stored::text}, {"blob", Stored::blob}};
  std::string strange;
  TRY(transaction.query(dialect.columns, {}, [&](const Row& row) {
    if (!belongs(row.bytes(0), which)) return;
    Table& table = tables.try_emplace(row.string(0), Table{.name = row.string(0), .source = &source}).first->second;
    const auto type = types.find(row.bytes(2));
    if (type == types.end()) {
      strange = fmt::format("{}.{}", table.name, row.bytes(1));
      return;
    }
    if (const auto place = static_cast<std::size_t>(row.integer(3)); place > 0) {
      table.key.resize(std::max(table.key.size(), place));
      table.key[place - 1] = table.columns.size();
    }
    table.columns.push_back({.name = row.string(1), .type = type->second});
  }));
  if (!strange.empty()) {
    return invalid("unknown_table", fmt::format("The column {} has a type that Atajo never uses. Keep other programs' "
                                                "tables out of Atajo's schema.",
                                                strange));
  }
  return transaction.query(dialect.references, {}, [&](const Row& row) {
    if (const auto found = tables.find(row.string(0)); found != tables.end()) {
      found->second.refers_to.insert(row.string(1));
    }
  });
}

/// Each comes after those that it refers to.
Result<std::vector<Table>> in_loading_order(std::map<std::string, Table> waiting) {
  std::vector<Table> ordered;
  while (!waiting.empty()) {
    const auto ready = std::ranges::find_if(waiting, [&](const auto& entry) {
      return std::ranges::none_of(entry.second.refers_to, [&](const auto& name) { return waiting.contains(name); });
    });
    if (ready == waiting.end()) {
      return invalid("unknown_table", fmt::format("The foreign keys of {} lead in a circle.", waiting.begin()->first));
    }
    ordered.push_back(std::move(waiting.extract(ready).mapped()));
  }
  return ordered;
}

Result<backup::RowPage> read_keyed(Transaction& transaction, const Table& table, const std::string& cursor) {
  const std::string key = table.list(table.key);
  Values after;
  std::string condition;
  if (!cursor.empty()) {
    TRY(add_values(after, cursor, table.key.size()));
    condition = fmt::format("WHERE ({}) > {}", key, placeholders(1, table.key.size()));
  }
  const std::string statement =
      fmt::format(R"(SELECT {} FROM "{}" {} ORDER BY {} LIMIT {})", table.list_first(table.columns.size()), table.name,
                  condition, key, rows_a_page);
  backup::RowPage page;
  std::size_t bytes = 0;
  TRY(transaction.query(statement, after, [&](const Row& row) {
    if (page.next) return;
    std::string& packed = page.rows.emplace_back();
    for (std::size_t i = 0; i < table.columns.size(); ++i) append_value(packed, table, row, i);
    bytes += packed.size();
    if (bytes < bytes_a_page && std::ssize(page.rows) < rows_a_page) return;
    page.next.emplace();
    for (const std::size_t i : table.key) append_value(*page.next, table, row, i);
  }));
  return page;
}

Result<backup::RowPage> read_whole(Transaction& transaction, const Table& table) {
  std::multiset<std::string> rows;
  TRY(transaction.query(fmt::format(R"(SELECT {} FROM "{}")", table.list_first(table.columns.size()), table.name), {},
                        [&](const Row& row) {
                          std::string packed;
                          for (std::size_t i = 0; i < table.columns.size(); ++i) append_value(packed, table, row, i);
                          rows.insert(std::move(packed));
                        }));
  backup::RowPage page;
  if (!rows.empty()) page.rows.emplace_back();
  for (const std::string& row : rows) ByteWriter(page.rows.front()).text(row);
  return page;
}

Result<void> empty_table(Transaction& transaction, const Table& table) {
  return transaction.send(fmt::format(R"(DELETE FROM "{}")", table.name), {});
}

/// Runs the statements that the query gives for the table.
Result<void> run_given(Transaction& transaction, std::string_view query, const Table& table) {
  if (query.empty()) return {};
  std::vector<std::string> statements;
  TRY(transaction.query(query, {table.name}, [&](const Row& row) { statements.push_back(row.string(0)); }));
  for (const std::string& statement : statements) TRY(transaction.send(statement, {}));
  return {};
}

class TableDatasets final : public backup::Store {
 public:
  explicit TableDatasets(const Dialect& dialect) : dialect_(dialect) {}

  Result<void> open(std::vector<std::unique_ptr<Database>> databases, Tables which, Deadline deadline) {
    std::map<std::string, Table> found;
    for (std::unique_ptr<Database>& database : databases) {
      Source& source = sources_.emplace_back(std::move(database));
      TRY(source.database->read(
          deadline, [&](Transaction& transaction) { return describe(transaction, dialect_, which, source, found); }));
    }
    tables_ = TRY(in_loading_order(std::move(found)));
    return {};
  }

  [[nodiscard]] std::vector<backup::Dataset> datasets() const override {
    std::vector<backup::Dataset> all;
    all.reserve(tables_.size());
    for (const Table& table : tables_) all.push_back({.name = table.name, .version = table.columns.size()});
    return all;
  }

  /// A new store has one plan, and a row in some of the tables that have no key.
  Result<bool> holds_data(Deadline deadline) override {
    for (const Table& table : tables_) {
      if (table.key.empty()) continue;
      const std::string statement =
          fmt::format(R"(SELECT 1 FROM "{}" LIMIT 1 OFFSET {:d})", table.name, table.name == "plans");
      const auto probe = [&](Transaction& transaction) { return transaction.integer(statement, {}); };
      if (TRY(reading(*table.source->database, deadline, probe))) return true;
    }
    return false;
  }

  Result<void> hold_still(Deadline deadline) override {
    for (Source& source : sources_) TRY(source.snapshot.hold(dialect_.hold, deadline));
    return {};
  }

  Result<backup::RowPage> read(const std::string& dataset, const std::string& cursor, Deadline deadline) override {
    const Table& table = *TRY(named(dataset));
    backup::RowPage page;
    TRY(table.source->snapshot.read(deadline, [&](Transaction& transaction) -> Result<void> {
      page = TRY(table.key.empty() ? read_whole(transaction, table) : read_keyed(transaction, table, cursor));
      return {};
    }));
    return page;
  }

  Result<void> write(const backup::Dataset& dataset, std::span<const std::string> rows, Deadline deadline) override {
    const Table& table = *TRY(named(dataset.name));
    if (dataset.version == 0 || dataset.version > table.columns.size()) {
      return invalid("too_new", fmt::format("The rows of {} are from a newer Atajo. Upgrade this one.", table.name));
    }
    if (rows.empty()) return {};
    std::vector<std::string_view> own(rows.begin(), rows.end());
    if (table.key.empty()) {
      own.clear();
      for (ByteReader in(rows.front()); !in.done();) own.push_back(in.text());
    }
    TRY(table.source->database->write(deadline, [&](Transaction& transaction) -> Result<void> {
      TRY(run_given(transaction, dialect_.before_loading, table));
      if (table.key.empty()) TRY(empty_table(transaction, table));
      return insert(transaction, table, dataset.version, own);
    }));
    finished_ = 0;
    return {};
  }

  Result<void> erase(const std::string& dataset, std::span<const std::string> rows, Deadline deadline) override {
    const Table& table = *TRY(named(dataset));
    if (rows.empty()) return {};
    const std::string statement = fmt::format(R"(DELETE FROM "{}" WHERE ({}) = {})", table.name, table.list(table.key),
                                              placeholders(1, table.key.size()));
    return table.source->database->write(deadline, [&](Transaction& transaction) -> Result<void> {
      TRY(empty_dependants(transaction, table));
      if (table.key.empty()) return empty_table(transaction, table);
      for (const std::string& row : rows) {
        Values all;
        TRY(add_values(all, row, table.columns.size()));
        Values key;
        for (const std::size_t i : table.key) key.push_back(all[i]);
        TRY(transaction.send(statement, key));
      }
      return {};
    });
  }

  Result<bool> finish(Deadline deadline) override {
    if (dialect_.after_loading.empty() || finished_ == tables_.size()) return false;
    const Table& table = tables_[finished_];
    TRY(table.source->database->write(
        deadline, [&](Transaction& transaction) { return run_given(transaction, dialect_.after_loading, table); }));
    ++finished_;
    return true;
  }

 private:
  [[nodiscard]] Result<const Table*> named(const std::string& name) const {
    const auto found = std::ranges::find(tables_, name, &Table::name);
    if (found != tables_.end()) return &*found;
    return invalid("unknown_dataset", fmt::format("This Atajo has no table {}. Upgrade it.", name));
  }

  /// The rows have the first `width` columns. Each takes the place of any with its key.
  Result<void> insert(Transaction& transaction, const Table& table, std::size_t width,
                      std::span<const std::string_view> rows) const {
    std::vector<std::string> updates;
    for (std::size_t i = 0; i < width; ++i) {
      if (std::ranges::count(table.key, i) != 0) continue;
      updates.push_back(fmt::format(R"("{0}" = excluded."{0}")", table.columns[i].name));
    }
    const std::string action = updates.empty() ? "NOTHING" : fmt::format("UPDATE SET {}", fmt::join(updates, ", "));
    const std::string conflict =
        table.key.empty() ? "" : fmt::format("ON CONFLICT ({}) DO {}", table.list(table.key), action);
    const auto statement_for = [&](std::size_t count) {
      return fmt::format(R"(INSERT INTO "{}" ({}) {} VALUES {} {})", table.name, table.list_first(width),
                         dialect_.overriding, placeholders(count, width), conflict);
    };
    // Two sizes only, since an engine keeps each statement that it has prepared.
    for (const std::size_t count : {rows_an_insert, std::size_t{1}}) {
      const std::string statement = statement_for(count);
      for (; rows.size() >= count; rows = rows.subspan(count)) {
        Values values;
        for (const std::string_view row : rows.first(count)) TRY(add_values(values, row, width));
        TRY(transaction.send(statement, values));
      }
    }
    return {};
  }

  Result<void> empty_dependants(Transaction& transaction, const Table& table) const {
    for (const Table& other : tables_) {
      if (!other.refers_to.contains(table.name)) continue;
      TRY(empty_dependants(transaction, other));
      TRY(empty_table(transaction, other));
    }
    return {};
  }

  const Dialect dialect_;
  std::deque<Source> sources_;
  std::vector<Table> tables_;
  std::size_t finished_ = 0;  ///< How many of the tables are fit to serve.
};

}  // namespace

Result<std::unique_ptr<backup::Store>> open_table_datasets(std::vector<std::unique_ptr<Database>> databases,
                                                           const Dialect& dialect, Tables which) {
  auto store = std::make_unique<TableDatasets>(dialect);
  TRY(store->open(std::move(databases), which, deadline_in(1min)));
  return store;
}

}  // namespace atajo::sql
