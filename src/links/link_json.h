#pragma once

#include <string>
#include <string_view>

#include "base/json.h"
#include "links/bars.h"
#include "links/rules.h"

namespace atajo {

/// A link's `workspace_id`, which is null for an anonymous one.
json::value workspace_or_null(WorkspaceId workspace);

/// A link as programs see it, in the API and in exports. Safe to call from any thread.
class LinkJson {
 public:
  LinkJson(const Site& site, DestinationPolicy destinations, LinkRules rules, const Bars* bars = nullptr);

  /// As a visitor would find it.
  [[nodiscard]] Status status(const Link& link, Time now) const {
    return status_under(bar_of(link, bars_), link.status_at(now));
  }

  [[nodiscard]] std::string short_url(const LinkKey& key) const;

  /// Without `totals`, the counts are null: a link can be read and edited while its clicks can't. `spent` is
  /// how many visits a link with a limit has let through, if that is known.
  [[nodiscard]] json::object write(const Link& link, const std::optional<LinkTotals>& totals, Time now,
                                   std::optional<std::uint64_t> spent = {}) const;

  [[nodiscard]] std::shared_ptr<const Domains> domains() const { return site_.domains(); }

  /// Whether the caller may use its domain is left to the creator.
  [[nodiscard]] Result<Draft> read_draft(const json::value& value) const;

  /// A null puts a field back to its default.
  [[nodiscard]] Result<Edit> read_edit(const json::value& value) const;

 private:
  [[nodiscard]] Result<Edit> read_fields(const JsonFields& fields) const;

  const Site& site_;
  DestinationPolicy destinations_;
  LinkRules rules_;
  const Bars* bars_;
};

}  // namespace atajo
