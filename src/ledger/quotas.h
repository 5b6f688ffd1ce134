#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "accounts/account.h"
#include "accounts/month.h"
#include "telemetry/outage.h"

namespace atajo {

class Bookkeeper;
class LedgerStore;

/// Keeps accounts within their plans' monthly links. It counts this process's own creations exactly, and learns of
/// other processes' from the ledger each second. While that is down, it goes by what it knows. Safe to call from any
/// thread.
class Quotas {
  struct Tally;

 public:
  /// Room for some links, which no other request can take meanwhile. An empty one holds none.
  class Hold {
   public:
    Hold() = default;
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;

    /// Without a call of settle(), nobody knows whether the links were made, so the ledger is asked again.
    ~Hold();

    /// Uses up so much of the room, and gives back the rest.
    void settle(std::uint64_t made);

   private:
    friend Quotas;

    std::shared_ptr<Tally> tally_;
    std::uint64_t links_ = 0;
  };

  Quotas(LedgerStore& store, Bookkeeper& bookkeeper, const Clock& clock, Metrics& metrics);

  /// Puts room for all of the links in an empty `hold`, or fails with `quota_exceeded`.
  Result<void> reserve(const Account& account, std::uint64_t links, Hold& hold, Deadline deadline);

 private:
  std::shared_ptr<Tally> find_tally(WorkspaceId workspace, Month month);
  std::shared_ptr<Tally> tally_of(WorkspaceId workspace, Month month);
  void refresh(Tally& tally, const Account& account, Month month, Deadline deadline);

  LedgerStore& store_;
  Bookkeeper& bookkeeper_;
  const Clock& clock_;
  Outage reading_;
  Counter& refusals_;
  Counter& evictions_;

  std::mutex mutex_;
  std::map<std::pair<WorkspaceId, Month>, std::shared_ptr<Tally>> tallies_;
};

}  // namespace atajo
