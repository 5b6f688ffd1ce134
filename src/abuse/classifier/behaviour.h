#pragma once

#include <memory>
#include <string_view>

#include "abuse/classifier/classifier.h"
#include "base/time.h"
#include "telemetry/metrics.h"

namespace atajo {

/// What creators did lately, as this process saw it. It takes a fixed amount of memory, forgets the idlest creators
/// first, and keeps only keyed hashes. Safe to call from any thread.
class Behaviour {
 public:
  struct Creator {
    std::string_view key;  ///< Anything that stays the same for one creator, such as an account's id or an address.
    bool trusted = false;  ///< Bulk work is usual for them, so it is never held against them.
  };

  Behaviour(const Clock& clock, Metrics& metrics);
  ~Behaviour();

  /// Notes one new destination, and says how its creator has behaved, this link included. Call it when a link is
  /// created or edited, and not when one is screened again.
  Conduct record(const Creator& creator, const Url& url);

 private:
  struct Tables;
  std::unique_ptr<Tables> tables_;
};

}  // namespace atajo
