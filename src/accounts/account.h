#pragma once

#include <cstdint>
#include <string>

#include "base/time.h"

namespace atajo {

/// What owns links. Each user has a workspace; anonymous links have none.
// NOLINTNEXTLINE(performance-enum-size): it holds any id, not only the one that is named.
enum class WorkspaceId : std::int64_t { none = 0 };

struct User {
  std::string id;
  std::string name;
  WorkspaceId workspace = WorkspaceId::none;
  Time created_at;
};

/// Who a key acts as, and where.
struct Account {
  std::string user_id;
  WorkspaceId workspace = WorkspaceId::none;
  bool admin = false;
};

}  // namespace atajo
