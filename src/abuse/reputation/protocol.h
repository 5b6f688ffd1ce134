#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "abuse/reputation/http_client.h"
#include "abuse/reputation/reputation.h"
#include "links/url.h"

namespace atajo {

/// How one reputation service is asked, and how its answers read. It does no I/O, and is safe to call from any thread.
class ReputationProtocol {
 public:
  /// One thing to find out about a URL.
  struct Probe {
    std::string question;  ///< What is sent. Several probes may share one.
    std::string hash;      ///< 32 bytes. The URL is a threat if the answer lists them.
  };

  struct Listing {
    std::string hash;
    Threat::Type type;
  };

  struct Answer {
    std::vector<Listing> listings;
    Duration lifetime{};  ///< How long it holds, also for the questions that it lists nothing for.
  };

  struct Traits {
    Threat::Provider provider;
    std::size_t questions_per_request;
    std::size_t key_size;  ///< Probes share a question exactly when their hashes start with the same so many bytes.
  };

  virtual ~ReputationProtocol() = default;

  [[nodiscard]] virtual Traits traits() const = 0;
  [[nodiscard]] virtual std::vector<Probe> probes(std::string_view url) const = 0;

  /// The URL to GET. It holds the API key.
  [[nodiscard]] virtual std::string request(std::span<const Probe> asked) const = 0;

  /// Reads a 200. What can't be understood is a failure, never an empty answer.
  [[nodiscard]] virtual Result<Answer> read(std::span<const Probe> asked, const HttpClient::Reply& reply,
                                            Time now) const = 0;
};

/// In both, `service` may be a bare origin, or end in the API's version or in the method's whole path.

/// Google Safe Browsing v5's `hashes:search`, which is sent only 4-byte prefixes of hashes.
std::unique_ptr<ReputationProtocol> safe_browsing_protocol(const Url& service, std::string_view key);

/// Google Web Risk's `uris:search`, which is sent each URL, without its fragment.
std::unique_ptr<ReputationProtocol> web_risk_protocol(const Url& service, std::string_view key);

}  // namespace atajo
