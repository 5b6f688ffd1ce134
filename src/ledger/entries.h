#pragma once

#include "accounts/ledger_store.h"
#include "links/link.h"
#include "links/link_store.h"

/// What the audit log says of the change log's records. It shows named fields only, so no secret can get in.
namespace atajo {

/// `link` is the change's record, decoded.
CopiedChange describe_link(const Change& change, const Link& link);

/// For any other change, and for a link that can't be decoded.
CopiedChange describe_record(const Change& change);

}  // namespace atajo
