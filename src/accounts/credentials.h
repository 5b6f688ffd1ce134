#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "accounts/account_store.h"
#include "base/periodic.h"
#include "telemetry/metrics.h"

namespace atajo {

/// The keys and sessions that this process has seen lately. One that is here is answered without the store, so it
/// works whatever becomes of the store; follow() keeps it true. Safe to call from any thread.
class Credentials {
 public:
  static constexpr std::size_t usual_capacity = 20'000;

  Credentials(AccountStore& store, const Clock& clock, Metrics& metrics, std::size_t capacity = usual_capacity);

  /// What the hash stands for, perhaps expired or suspended. Nothing means that the store said there is none.
  Result<std::optional<Credential>> find(const std::string& hash, Deadline deadline);

  /// Call after a change to a user or their keys or sessions, so that this process need not wait for follow().
  void doubt(std::string_view user_id);

  /// The same, after a change that may touch any user, such as one to a plan.
  void doubt_everyone();

  /// A job's step: learns of the changes that any process made, and reads again what is in doubt. One thread only.
  Result<Next> follow(Deadline deadline);

  /// A job's step: stores when keys were last used, to the minute.
  Result<Next> record_uses(Deadline deadline);

  [[nodiscard]] std::size_t size() const;

 private:
  struct Entry {
    std::string hash;
    Credential credential;
    bool doubtful = false;
    bool use_pending = false;
    Time used_at;  ///< The last use that was worth storing.
  };
  using Entries = std::list<Entry>;

  void doubt(const ChangedUsers& changed);
  Result<std::optional<Credential>> read(const std::string& hash, Deadline deadline);

  /// These need the mutex.
  void keep(const std::string& hash, const std::optional<Credential>& found, bool doubtful);
  void note_use(Entries::iterator entry);

  AccountStore& store_;
  const Clock& clock_;
  const std::size_t capacity_;
  Counter& hits_;
  Counter& misses_;
  Counter& shed_;
  Counter& evictions_;
  std::optional<std::int64_t> revision_;

  mutable std::mutex mutex_;
  Entries entries_;  ///< The most recently used is first.
  std::unordered_map<std::string_view, Entries::iterator> by_hash_;
  std::uint64_t doubts_ = 0;
  bool any_doubtful_ = false;
  bool any_use_pending_ = false;
  std::size_t reading_ = 0;
  std::optional<Time> unanswered_since_;  ///< When the first read began that followed the store's last answer.
};

}  // namespace atajo
