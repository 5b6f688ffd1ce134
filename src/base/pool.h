#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace atajo {

/// Threads that run blocking tasks from a bounded queue. A thread starts when it is first needed.
class Pool {
 public:
  using Task = std::move_only_function<void()>;

  Pool(std::string name, std::size_t threads, std::size_t queue_limit);

  /// Runs what is queued, then joins the threads.
  ~Pool();

  /// Returns false, at once, when the queue is full. Safe to call from any thread.
  [[nodiscard]] bool submit(Task task);

  [[nodiscard]] std::size_t queued() const;
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  void work();

  const std::string name_;
  const std::size_t thread_limit_;
  const std::size_t queue_limit_;
  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Task> queue_;
  std::size_t idle_ = 0;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;
};

/// Names the calling thread for top and perf, which show 15 characters.
void name_this_thread(const std::string& name);

}  // namespace atajo
