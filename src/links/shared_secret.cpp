#include "links/shared_secret.h"

#include "base/crypto.h"

namespace atajo {

Result<std::string> shared_secret(LinkStore& store, const std::string& name, Deadline deadline) {
  const Change fresh{
      .record = {.key = {.kind = RecordKind::secret, .name = name}, .token = random_token(), .body = random_bytes(32)}};
  while (!passed(deadline)) {
    const std::optional<Record> stored = TRY(store.get({&fresh.record.key, 1}, Freshness::latest, deadline)).front();
    if (stored) return stored->body;
    TRY(settle(store, &LinkStore::insert, {&fresh, 1}, deadline));
  }
  return unavailable("The link store did not keep a secret by the deadline.");
}

}  // namespace atajo
