#pragma once

#include <gmock/gmock.h>

#include <memory>
#include <string>

#include "support/testing.h"

namespace atajo::testing {

/// The fixture of a suite that every backend of `Store` runs unchanged. A backend includes the suite's header, and
/// instantiates it with a function that opens its store: an empty one for a new folder, and the same one again after.
template <typename Store>
class Contract : public ::testing::TestWithParam<Result<std::unique_ptr<Store>> (*)(const std::string& folder)> {
 protected:
  /// As another process, or the next one, would.
  std::unique_ptr<Store> open() { return must(this->GetParam()(folder.path())); }

  Scratch folder;
  std::unique_ptr<Store> store = open();
  const Time now = at("2027-01-05T10:00:00Z");
};

}  // namespace atajo::testing
