#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "backends/sql/database.h"
#include "backup/dataset.h"

/// Relational tables as datasets. The engine is asked which tables there are, so a new one needs no code here. It must
/// have the same columns in the same order on every engine, and only integers, texts and blobs. A migration may add
/// columns only at the end, and a dataset's version is how many it has.
///
/// A column whose name ends in `cursor` holds a place in the link store, and is read as empty.
namespace atajo::sql {

/// The statements that differ between engines.
struct Dialect {
  /// For each column, in order: its table, its name, `integer`, `text` or `blob`, and its place from 1 in the primary
  /// key or else 0.
  std::string_view columns;

  std::string_view references;  ///< For each foreign key: its table, and the one that it refers to.
  std::string_view hold;        ///< As Snapshot::hold() takes it.

  /// What an INSERT says before VALUES, to set a column that the engine would number.
  std::string_view overriding;

  /// Given a table's name, these give the statements to run before each write to it, and after the last. May be empty.
  std::string_view before_loading;
  std::string_view after_loading;
};

enum class Tables : std::uint8_t {
  accounts,   ///< Every table that is not the link store's or the catalogue's.
  catalogue,  ///< Without its index for search, which each engine makes from these.
};

/// No two of the databases may have a table of the same name.
Result<std::unique_ptr<backup::Store>> open_table_datasets(std::vector<std::unique_ptr<Database>> databases,
                                                           const Dialect& dialect, Tables which);

}  // namespace atajo::sql
