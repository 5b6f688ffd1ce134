#pragma once

#include <memory>

#include "abuse/review_store.h"
#include "backends/sql/database.h"

namespace atajo::sql {

std::unique_ptr<ReviewStore> make_review_store(std::shared_ptr<Database> database);

}  // namespace atajo::sql
