#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "abuse/list_file.h"
#include "abuse/lists.h"
#include "base/periodic.h"

/// Where the lists in memory come from: the operator's files, and admins' entries in the link store.
namespace atajo {

/// Keeps the lists true to their files. Safe to call from any thread.
class ListFiles {
 public:
  struct File {
    std::string path;
    Block::List list = Block::List::block;
    ListSummary summary;
    Time loaded_at;
    std::string error;  ///< Why the latest reload failed, if it did.
  };

  ListFiles(Lists& lists, const std::vector<std::string>& blocklists, const std::vector<std::string>& allowlists,
            const Clock& clock, Metrics& metrics);

  /// Reads every file, and stops at one that fails.
  Result<void> load();

  /// Reads every file again. One that fails is logged, and its old entries stay.
  void reload();

  /// The same for the files that have changed, once a second call has found them unchanged: one that is still being
  /// written would unlist its second half.
  void reload_changed();

  [[nodiscard]] std::vector<File> files() const;

 private:
  struct Stamps {
    std::uint64_t read = 0;
    std::uint64_t seen = 0;
  };

  Result<void> read(std::size_t place);
  void read_again(std::size_t place);

  Lists& lists_;
  const Clock& clock_;
  Counter& reloads_;
  Counter& failures_;
  std::mutex loading_;
  std::vector<Stamps> stamps_;
  mutable std::mutex mutex_;
  std::vector<File> files_;
};

/// Writes admins' entries, and keeps the lists true to those that any process wrote. Safe to call from any thread.
class Blocks {
 public:
  struct Added {
    Block block;
    bool is_new = false;
  };

  Blocks(LinkStore& store, Lists& lists, const Clock& clock) : store_(store), lists_(lists), clock_(clock) {}

  static Result<void> check_note(std::string_view note);

  /// One step: at first it reads every entry, and from then on the change log.
  Result<Next> follow(Deadline deadline);
  Result<void> catch_up(Deadline deadline);

  /// The entry, if it is in force.
  Result<std::optional<Block>> find(const std::string& id, Deadline deadline);

  /// `block` needs all but its time. It applies in this process on return. One that is there keeps all but its note.
  Result<Added> add(Block block, Deadline deadline);

  /// Returns whether the entry was in force.
  Result<bool> lift(const std::string& id, std::string_view actor, Deadline deadline);

 private:
  Result<std::optional<Block>> stored(const std::string& id, Deadline deadline);
  Result<Block> write(Block block, const std::optional<Block>& before, Deadline deadline);
  Result<void> read_all(Deadline deadline);

  LinkStore& store_;
  Lists& lists_;
  const Clock& clock_;
  std::mutex following_;
  std::string cursor_;
};

}  // namespace atajo
