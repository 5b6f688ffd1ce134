#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "links/url.h"

namespace atajo {

/// The settings that an admin can change while the service runs. Safe to call from any thread.
class Site {
 public:
  struct Values {
    Url public_url;         ///< Its path ends with a slash.
    bool anonymous = true;  ///< Whether a link can be made without an account.
    bool signup = false;    ///< Whether anyone may make an account.
    std::string base;       ///< The public URL as text, which a code follows. set() makes it.
  };

  explicit Site(Values values) { set(std::move(values)); }

  [[nodiscard]] std::shared_ptr<const Values> get() const {
    const std::lock_guard lock(mutex_);
    return values_;
  }

  void set(Values values) {
    if (!values.public_url.path.ends_with('/')) values.public_url.path += '/';
    values.base = values.public_url.to_string();
    const std::lock_guard lock(mutex_);
    values_ = std::make_shared<const Values>(std::move(values));
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Values> values_;
};

}  // namespace atajo
