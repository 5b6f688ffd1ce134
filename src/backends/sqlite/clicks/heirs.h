#pragma once

#include <map>

#include "backends/sqlite/clicks/runs.h"

namespace atajo::sqlite::clicks {

/// Where the clicks of workspaces that were handed over are filed now.
class Heirs {
 public:
  explicit Heirs(sql::Transaction& transaction) : transaction_(transaction) {}

  /// The workspace itself, unless it was handed over.
  Result<WorkspaceId> of(WorkspaceId workspace);

 private:
  sql::Transaction& transaction_;
  std::map<WorkspaceId, WorkspaceId> known_;
};

/// One step of ClickStore::hand_over. It rewrites cells under their links' new names, so that no reader need know of
/// heirs. Returns whether it found any.
Result<bool> advance_handover(sql::Transaction& transaction, WorkspaceId from, WorkspaceId to,
                              const ClickLayout& layout);

}  // namespace atajo::sqlite::clicks
