#pragma once

#include <string>

#include "links/link_store.h"

namespace atajo {

/// 32 random bytes that are the same for every process on the store, for ever. The first to ask makes them.
Result<std::string> shared_secret(LinkStore& store, const std::string& name, Deadline deadline);

}  // namespace atajo
