#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "links/link.h"

namespace atajo {

/// Which of a workspace's links to list.
struct LinkFilter {
  WorkspaceId workspace = WorkspaceId::none;
  std::string search;             ///< Words that must all occur, in any case, in the code, URL, title or tags.
  std::vector<std::string> tags;  ///< The link has every one, exactly.
  std::optional<Status> status;   ///< As at `now`. Without it, any but deleted.
  Time now;
};

struct KeyPage {
  std::vector<LinkKey> keys;
  std::optional<std::string> next;  ///< Absent after the last page.
};

/// The index that finds links by anything but their key. It can be rebuilt from the link store, and no redirect needs
/// it. Safe to call from any thread; every call may block until `deadline`.
class Catalogue {
 public:
  virtual ~Catalogue() = default;

  /// Indexes the links, except those of which it has the same or a later version.
  [[nodiscard]] virtual Result<void> put(std::span<const Link> links, Deadline deadline) = 0;

  /// Newest first, from the cursor "". A cursor that it never gave out is invalid.
  [[nodiscard]] virtual Result<KeyPage> list(const LinkFilter& filter, const std::string& cursor, std::size_t limit,
                                             Deadline deadline) = 0;

  /// Links that are recorded as active though their expiry has come, earliest first.
  [[nodiscard]] virtual Result<std::vector<LinkKey>> due(Time now, std::size_t limit, Deadline deadline) = 0;

  /// Up to where the change log has been indexed; absent until the catalogue has been built. A crash may take it back,
  /// but never less far than the links that were put before it.
  [[nodiscard]] virtual Result<std::optional<std::string>> log_cursor(Deadline deadline) = 0;
  [[nodiscard]] virtual Result<void> set_log_cursor(const std::string& cursor, Deadline deadline) = 0;

  /// Forgets every link, and the cursor.
  [[nodiscard]] virtual Result<void> clear(Deadline deadline) = 0;
};

}  // namespace atajo
