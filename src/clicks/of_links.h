#pragma once

#include <span>
#include <vector>

#include "clicks/store.h"

/// The click store's calls, for callers that hold whole links.
namespace atajo {

inline ClickedLink clicked(const Link& link) { return {.workspace = link.workspace, .key = link.key}; }

inline std::vector<ClickedLink> all_clicked(std::span<const Link> links) {
  std::vector<ClickedLink> names(links.size());
  std::ranges::transform(links, names.begin(), clicked);
  return names;
}

inline Result<std::vector<LinkTotals>> totals_of(ClickStore& store, std::span<const Link> links, Deadline deadline) {
  return store.totals(all_clicked(links), deadline);
}

/// Tells the store of the resets that the links record. It is safe to repeat.
inline Result<void> apply_resets(ClickStore& store, std::span<const Link> links, Deadline deadline) {
  for (const Link& link : links) {
    if (link.clicks_reset_at) TRY(store.reset(clicked(link), *link.clicks_reset_at, deadline));
  }
  return {};
}

}  // namespace atajo
