#pragma once

#include <sys/eventfd.h>

#include <mutex>
#include <utility>
#include <vector>

#include "base/file.h"

namespace atajo::http {

/// Carries letters from any thread to an event loop whose epoll watches the bell. It needs no limit of its own:
/// a connection has at most one letter on its way.
template <typename Letter>
class Mailbox {
 public:
  /// `bell` is an eventfd that doesn't block.
  explicit Mailbox(Descriptor bell) : bell_(std::move(bell)) {}

  void post(Letter letter) {
    std::unique_lock lock(mutex_);
    letters_.push_back(std::move(letter));
    const bool first = letters_.size() == 1;
    lock.unlock();
    if (first) ::eventfd_write(bell_.get(), 1);
  }

  std::vector<Letter> collect() {
    eventfd_t rings = 0;
    ::eventfd_read(bell_.get(), &rings);
    const std::lock_guard lock(mutex_);
    return std::exchange(letters_, {});
  }

 private:
  const Descriptor bell_;
  std::mutex mutex_;
  std::vector<Letter> letters_;
};

}  // namespace atajo::http
