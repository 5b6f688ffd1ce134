#include "app/reputation.h"

#include "abuse/reputation/remote.h"
#include "backends/curl/client.h"

namespace atajo {

Result<std::unique_ptr<Reputation>> open_reputation(const Settings& settings, Metrics& metrics) {
  const OutsideService& safe_browsing = settings.safe_browsing;
  const OutsideService& web_risk = settings.web_risk;
  if (safe_browsing.key.empty() && web_risk.key.empty()) return nullptr;
  if (!safe_browsing.key.empty() && !web_risk.key.empty()) {
    return invalid(
        "invalid_setting",
        "Set abuse.safe_browsing_key or abuse.web_risk_key, not both. Web Risk is the one for commercial use.");
  }
  std::unique_ptr<HttpClient> client = TRY(curl::open_client());
  return remote_reputation(web_risk.key.empty() ? safe_browsing_protocol(safe_browsing.url, safe_browsing.key)
                                                : web_risk_protocol(web_risk.url, web_risk.key),
                           std::move(client), system_clock(), metrics);
}

}  // namespace atajo
