#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "base/function_ref.h"
#include "base/result.h"
#include "base/time.h"

namespace atajo {

/// Group commit. Threads queue their items while a group is being served; then one of them serves them all, so that
/// they share the cost. A thread waits for its item, so the queue is no longer than there are threads.
template <typename Item>
class Group {
 public:
  /// Takes the items that are waiting, the caller's own among them. Call it at most once, and as late as possible.
  using Take = FunctionRef<std::vector<Item*>()>;
  using Serve = FunctionRef<Result<void>(Take)>;

  /// `name` is that of what the threads wait for.
  explicit Group(std::string name) : name_(std::move(name)) {}

  /// Returns what the `serve` that took the item returned, which may be another thread's. Once an item is taken, its
  /// thread waits past the deadline. An exception ends the process, since it would leave the others waiting for ever.
  Result<void> join(Item& item, Deadline deadline, Serve serve) noexcept {
    Member self{.item = &item};
    std::unique_lock lock(mutex_);
    queue_.push_back(&self);
    if (!self.wake.wait_until(lock, deadline, [&] { return self.taken || !serving_; })) {
      std::erase(queue_, &self);
      return unavailable(name_ + " stayed busy for too long.");
    }
    if (self.taken) {
      self.wake.wait(lock, [&] { return self.done; });
      return self.result;
    }

    serving_ = true;
    // On a busy core, threads that are about to queue haven't had their turn, and each would pay for a group.
    for (std::size_t seen = 0; seen < queue_.size() && !passed(deadline); lock.lock()) {
      seen = queue_.size();
      lock.unlock();
      std::this_thread::yield();
    }
    lock.unlock();
    std::vector<Member*> members;
    const Result<void> result = serve([&] { return take(members); });
    lock.lock();
    serving_ = false;
    std::erase(queue_, &self);
    for (Member* member : members) {
      member->result = result;
      member->done = true;
      member->wake.notify_one();
    }
    if (!queue_.empty()) queue_.front()->wake.notify_one();
    return result;
  }

 private:
  struct Member {
    Item* item;
    std::condition_variable wake;
    bool taken = false;
    bool done = false;
    Result<void> result;
  };

  std::vector<Item*> take(std::vector<Member*>& members) {
    const std::lock_guard lock(mutex_);
    members.swap(queue_);
    std::vector<Item*> items;
    items.reserve(members.size());
    for (Member* member : members) {
      member->taken = true;
      items.push_back(member->item);
    }
    return items;
  }

  const std::string name_;
  std::mutex mutex_;
  std::vector<Member*> queue_;
  bool serving_ = false;
};

}  // namespace atajo
