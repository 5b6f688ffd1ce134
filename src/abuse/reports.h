#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "abuse/review_store.h"
#include "links/repository.h"
#include "links/site.h"
#include "telemetry/metrics.h"

namespace atajo {

/// Takes visitors' reports. A report puts its link in the review queue, and never disables it. Safe to call from any
/// thread.
class Reports {
 public:
  static constexpr std::size_t longest_comment = 1000;  ///< In characters.

  /// As a person typed or chose them. An error names the field at fault as they are named here.
  struct Fields {
    std::string_view link;      ///< A short URL, or only its code.
    std::string_view category;  ///< One of AbuseReport::category_names; "" is `other`.
    std::string_view comment;
  };

  Reports(ReviewStore& store, LinkRepository& links, const Site& site, const Clock& clock, Metrics& metrics);

  /// Gives the link that was reported. Fails as invalid for a bad field, and as not found for an unknown link. The
  /// caller applies the rate limit.
  Result<LinkKey> submit(const Fields& fields, Deadline deadline);

 private:
  Result<Link> find(std::string_view text, Deadline deadline);

  ReviewStore& store_;
  LinkRepository& links_;
  const Site& site_;
  const Clock& clock_;
  Counter& kept_;
  Counter& only_counted_;
};

}  // namespace atajo
