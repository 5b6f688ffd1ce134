#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <protozero/pbf_reader.hpp>

#include "abuse/reputation/canonical.h"
#include "abuse/reputation/protocol.h"
#include "base/crypto.h"
#include "base/json.h"
#include "base/quantity.h"
#include "base/text.h"

namespace atajo {
namespace {

using Answer = ReputationProtocol::Answer;

constexpr Duration longest_lifetime = 24h;

struct GoogleThreat {
  std::string_view name;
  std::int64_t number;
  Threat::Type type;
};

/// The first three are also Web Risk's.
constexpr std::array<GoogleThreat, 4> google_threats{{
    {.name = "MALWARE", .number = 1, .type = Threat::Type::malware},
    {.name = "SOCIAL_ENGINEERING", .number = 2, .type = Threat::Type::social_engineering},
    {.name = "UNWANTED_SOFTWARE", .number = 3, .type = Threat::Type::unwanted_software},
    {.name = "POTENTIALLY_HARMFUL_APPLICATION", .number = 4, .type = Threat::Type::harmful_app},
}};

/// Google may add types at any time, and wants those that a client doesn't know ignored.
std::optional<Threat::Type> known_threat(const json::value& name_or_number) {
  for (const GoogleThreat& threat : google_threats) {
    if (name_or_number == json::value(threat.name) || name_or_number == threat.number) return threat.type;
  }
  return std::nullopt;
}

/// The method's URL with the key in its query.
std::string method_url(Url service, std::string_view version, std::string_view method, std::string_view key) {
  while (service.path.ends_with('/')) service.path.pop_back();
  if (!percent_decoded(service.path).ends_with(method)) {
    if (!service.path.ends_with(version)) service.path += version;
    service.path += method;
  }
  return fmt::format("{}?key={}", service.to_string(), percent_encoded(key));
}

Failure unreadable_answer() { return unavailable("The answer is not in the service's format. Check its URL."); }

/// Null if it is absent, as JSON for protobuf leaves every empty field.
const json::value* member(const json::value& object, std::string_view name) {
  const json::value* found = object.is_object() ? object.get_object().if_contains(name) : nullptr;
  return found != nullptr && !found->is_null() ? found : nullptr;
}

Result<std::span<const json::value>> list_member(const json::value& object, std::string_view name) {
  if (!object.is_object()) return unreadable_answer();
  const json::value* found = member(object, name);
  if (found == nullptr) return {};
  if (!found->is_array()) return unreadable_answer();
  return std::span(found->get_array().data(), found->get_array().size());
}

std::string_view text_member(const json::value& object, std::string_view name) {
  const json::value* found = member(object, name);
  return found != nullptr && found->is_string() ? std::string_view(found->get_string()) : "";
}

Duration lifetime_of(std::int64_t seconds, std::int64_t nanoseconds) {
  if (seconds < 0 || nanoseconds < 0) return {};
  if (seconds >= longest_lifetime / 1s) return longest_lifetime;
  return std::chrono::seconds(seconds) + Duration(nanoseconds / 1000);
}

/// Reads "300s" or "3.5s". Anything else is not to be cached.
Duration read_lifetime(std::string_view text) {
  if (!text.ends_with('s')) return {};
  text.remove_suffix(1);
  const std::string_view whole = text.substr(0, text.find('.'));
  std::string fraction(text.substr(std::min(whole.size() + 1, text.size())));
  fraction.resize(9, '0');
  return lifetime_of(parse_integer<std::int64_t>(whole).value_or(-1),
                     parse_integer<std::int64_t>(fraction).value_or(-1));
}

// A detail with any attribute is ignored: CANARY is not to be enforced, FRAME_ONLY is about frames, which a redirect
// is not, and Google wants a detail with an unknown one disregarded.

Result<Answer> read_hashes_json(const json::value& body) {
  if (member(body, "error") != nullptr) return unreadable_answer();
  Answer answer{.lifetime = read_lifetime(text_member(body, "cacheDuration"))};
  const auto full_hashes = TRY(list_member(body, "fullHashes"));
  for (const json::value& full_hash : full_hashes) {
    const std::string encoded(text_member(full_hash, "fullHash"));
    std::string hash;
    if (!absl::Base64Unescape(encoded, &hash) && !absl::WebSafeBase64Unescape(encoded, &hash)) hash.clear();
    if (hash.empty()) return unreadable_answer();
    const auto details = TRY(list_member(full_hash, "fullHashDetails"));
    for (const json::value& detail : details) {
      const auto attributes = TRY(list_member(detail, "attributes"));
      const json::value* name = member(detail, "threatType");
      const auto type = name != nullptr ? known_threat(*name) : std::nullopt;
      if (type && attributes.empty()) answer.listings.push_back({.hash = hash, .type = *type});
    }
  }
  return answer;
}

// The field numbers are those of google/security/safebrowsing/v5/safebrowsing.proto.

constexpr std::uint32_t number_field(std::uint32_t tag) {
  return protozero::tag_and_type(tag, protozero::pbf_wire_type::varint);
}

constexpr std::uint32_t bytes_field(std::uint32_t tag) {
  return protozero::tag_and_type(tag, protozero::pbf_wire_type::length_delimited);
}

std::optional<Threat::Type> read_detail(protozero::pbf_reader detail) {
  std::optional<Threat::Type> type;
  while (detail.next()) {
    if (detail.tag_and_type() == number_field(1)) {
      type = known_threat(detail.get_int64());
    } else if (detail.tag_and_type() == number_field(2)) {
      return std::nullopt;
    } else if (detail.tag_and_type() == bytes_field(2)) {
      if (!detail.get_view().empty()) return std::nullopt;
    } else {
      detail.skip();
    }
  }
  return type;
}

void read_full_hash(protozero::pbf_reader message, Answer& answer) {
  std::string hash;
  std::optional<Threat::Type> type;
  while (message.next()) {
    if (message.tag_and_type() == bytes_field(1)) {
      hash = message.get_bytes();
    } else if (message.tag_and_type() == bytes_field(2) && !type) {
      type = read_detail(message.get_message());
    } else {
      message.skip();
    }
  }
  if (type) answer.listings.push_back({.hash = std::move(hash), .type = *type});
}

Duration read_duration(protozero::pbf_reader message) {
  std::int64_t seconds = 0;
  std::int64_t nanoseconds = 0;
  while (message.next()) {
    if (message.tag_and_type() == number_field(1)) {
      seconds = message.get_int64();
    } else if (message.tag_and_type() == number_field(2)) {
      nanoseconds = message.get_int32();
    } else {
      message.skip();
    }
  }
  return lifetime_of(seconds, nanoseconds);
}

Result<Answer> read_hashes_protobuf(const HttpClient::Reply& reply) try {
  Answer answer;
  // Many short texts are well-formed protobuf by chance, and so is an empty one.
  bool recognised = reply.body.empty() && reply.content_type.contains("proto");
  for (protozero::pbf_reader message(reply.body); message.next();) {
    if (message.tag_and_type() == bytes_field(1)) {
      read_full_hash(message.get_message(), answer);
    } else if (message.tag_and_type() == bytes_field(2)) {
      answer.lifetime = read_duration(message.get_message());
    } else {
      message.skip();
      continue;
    }
    recognised = true;
  }
  if (!recognised) return unreadable_answer();
  return answer;
} catch (const protozero::exception&) {
  return unreadable_answer();
}

class SafeBrowsing final : public ReputationProtocol {
 public:
  explicit SafeBrowsing(std::string url) : url_(std::move(url)) {}

  /// Google takes up to 1,000 prefixes, but expects no more than the 30 of one URL.
  [[nodiscard]] Traits traits() const override {
    return {.provider = Threat::Provider::safe_browsing, .questions_per_request = 30, .key_size = prefix_size};
  }

  [[nodiscard]] std::vector<Probe> probes(std::string_view url) const override {
    std::vector<Probe> all;
    for (const std::string& expression : CanonicalUrl(url).expressions()) {
      std::string hash = sha256(expression);
      all.push_back({.question = hash.substr(0, prefix_size), .hash = std::move(hash)});
    }
    return all;
  }

  [[nodiscard]] std::string request(std::span<const Probe> asked) const override {
    std::string url = url_;
    for (const Probe& probe : asked) url += "&hashPrefixes=" + percent_encoded(absl::Base64Escape(probe.question));
    return url;
  }

  /// The answer may be protobuf whatever was asked for, and whatever its label.
  [[nodiscard]] Result<Answer> read(std::span<const Probe> /*asked*/, const HttpClient::Reply& reply,
                                    Time /*now*/) const override {
    const Result<json::value> body = parse_json(reply.body);
    return body ? read_hashes_json(*body) : read_hashes_protobuf(reply);
  }

 private:
  static constexpr std::size_t prefix_size = 4;

  const std::string url_;
};

class WebRisk final : public ReputationProtocol {
 public:
  explicit WebRisk(std::string url)
      : url_(std::move(url) + "&threatTypes=MALWARE&threatTypes=SOCIAL_ENGINEERING&threatTypes=UNWANTED_SOFTWARE") {}

  [[nodiscard]] Traits traits() const override {
    return {.provider = Threat::Provider::web_risk, .questions_per_request = 1, .key_size = 32};
  }

  [[nodiscard]] std::vector<Probe> probes(std::string_view url) const override {
    if (!url.starts_with("http://") && !url.starts_with("https://")) return {};
    // A URL too long for a request would never get an answer. Lists name a host and the start of a path, which stay.
    std::string question = percent_encoded(url.substr(0, std::min(url.find('#'), longest_url)));
    std::string hash = sha256(question);
    return {{.question = std::move(question), .hash = std::move(hash)}};
  }

  [[nodiscard]] std::string request(std::span<const Probe> asked) const override {
    return url_ + "&uri=" + asked.front().question;
  }

  [[nodiscard]] Result<Answer> read(std::span<const Probe> asked, const HttpClient::Reply& reply,
                                    Time now) const override {
    const Result<json::value> body = parse_json(reply.body);
    if (!body || !body->is_object() || member(*body, "error") != nullptr) return unreadable_answer();
    const json::value* threat = member(*body, "threat");
    if (threat == nullptr) return Answer{.lifetime = miss_lifetime};

    const Time expiry = parse_time(text_member(*threat, "expireTime"), BareDate::start_of_day).value_or(now);
    Answer answer{.lifetime = std::clamp(expiry - now, Duration(), longest_lifetime)};
    const auto names = TRY(list_member(*threat, "threatTypes"));
    for (const json::value& name : names) {
      if (const auto type = known_threat(name)) answer.listings.push_back({.hash = asked.front().hash, .type = *type});
    }
    return answer;
  }

 private:
  static constexpr std::size_t longest_url = 4096;

  /// Google gives a miss no lifetime, and bills each call.
  static constexpr Duration miss_lifetime = 1min;

  const std::string url_;
};

}  // namespace

std::unique_ptr<ReputationProtocol> safe_browsing_protocol(const Url& service, std::string_view key) {
  return std::make_unique<SafeBrowsing>(method_url(service, "/v5", "/hashes:search", key));
}

std::unique_ptr<ReputationProtocol> web_risk_protocol(const Url& service, std::string_view key) {
  return std::make_unique<WebRisk>(method_url(service, "/v1", "/uris:search", key));
}

}  // namespace atajo
