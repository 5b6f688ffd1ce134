#include "abuse/reputation/remote.h"

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "telemetry/outage.h"

namespace atajo {
namespace {

using Probe = ReputationProtocol::Probe;
using Listings = std::vector<ReputationProtocol::Listing>;

/// What is listed under each key. Nothing is known of a key that is absent.
using Knowledge = std::unordered_map<std::string, Listings>;

/// When the newer of its two halves is full, the older is dropped.
class AnswerCache {
 public:
  std::optional<Listings> find(const std::string& key, Time now) const {
    const std::scoped_lock lock(mutex_);
    for (const Half* half : {&newer_, &older_}) {
      const auto found = half->find(key);
      if (found != half->end() && now < found->second.expires_at) return found->second.listings;
    }
    return std::nullopt;
  }

  void put(const Knowledge& learnt, Time expires_at) {
    const std::scoped_lock lock(mutex_);
    for (const auto& [key, listings] : learnt) {
      if (listings.size() > most_listings) continue;
      if (newer_.size() >= most_cached_answers / 2) older_ = std::exchange(newer_, {});
      older_.erase(key);
      newer_[key] = {.expires_at = expires_at, .listings = listings};
    }
  }

  std::size_t size() const {
    const std::scoped_lock lock(mutex_);
    return newer_.size() + older_.size();
  }

 private:
  static constexpr std::size_t most_listings = 16;

  struct Entry {
    Time expires_at;
    Listings listings;
  };
  using Half = std::unordered_map<std::string, Entry>;

  mutable std::mutex mutex_;
  Half newer_;
  Half older_;
};

/// It minds only slowness: a service that fails at once delays nobody.
class Breaker {
 public:
  bool admits(Time now) {
    const std::scoped_lock lock(mutex_);
    if (vain_waits_ < patience) return true;
    // The time of day may be set back.
    if (std::chrono::abs(now - last_try_) < pause) return false;
    last_try_ = now;
    return true;
  }

  void waited_in_vain(Time now) {
    const std::scoped_lock lock(mutex_);
    vain_waits_ = std::min(vain_waits_ + 1, patience);
    last_try_ = now;
  }

  void answered_promptly() {
    const std::scoped_lock lock(mutex_);
    vain_waits_ = 0;
  }

 private:
  static constexpr int patience = 3;
  static constexpr Duration pause = 1s;

  std::mutex mutex_;
  int vain_waits_ = 0;
  Time last_try_;
};

/// What one call shares with its requests, which may end after it.
struct Inquiry {
  std::mutex mutex;
  std::condition_variable progress;
  std::size_t ended = 0;
  bool failed = false;
  Knowledge learnt;
};

Failure refused_with(unsigned status) {
  std::string_view advice;
  if (status == 400 || status == 401 || status == 403)
    advice = " Check the key, and that its project has the API enabled.";
  if (status == 404 || status / 100 == 3) advice = " Check its URL.";
  if (status == 429) advice = " The key's quota is used up.";
  return unavailable(fmt::format("The service answered {}.{}", status, advice));
}

class RemoteReputation final : public Reputation {
 public:
  RemoteReputation(std::unique_ptr<ReputationProtocol> protocol, std::unique_ptr<HttpClient> client, const Clock& clock,
                   Metrics& metrics)
      : protocol_(std::move(protocol)),
        traits_(protocol_->traits()),
        clock_(clock),
        outage_(metrics, std::string(name_of(traits_.provider))),
        standings_{&standing_counter(metrics, "unknown"), &standing_counter(metrics, "safe"),
                   &standing_counter(metrics, "threat")},
        requests_(metrics.counter("atajo_reputation_requests_total", "Requests sent to the reputation service.")),
        late_(unanswered_counter(metrics, "late")),
        skipped_(unanswered_counter(metrics, "skipped")),
        client_(std::move(client)) {
    metrics.gauge("atajo_reputation_cached_answers", "Answers of the reputation service that are in memory.",
                  [this] { return static_cast<double>(cache_.size()); });
  }

  std::vector<Standing> judge(std::span<const std::string_view> urls, Deadline deadline) override {
    const bool patient = deadline > deadline_in(budget);
    const Time now = clock_.now();
    std::vector<std::vector<Probe>> probes;
    Knowledge known;
    std::unordered_set<std::string> seen;
    std::vector<Probe> to_ask;
    for (const std::string_view url : urls) {
      probes.push_back(protocol_->probes(url));
      for (const Probe& probe : probes.back()) {
        const std::string key = key_of(probe.hash);
        if (!seen.insert(key).second) continue;
        if (auto listings = cache_.find(key, now)) {
          known.emplace(key, std::move(*listings));
        } else {
          to_ask.push_back(probe);
        }
      }
    }

    if (!to_ask.empty()) {
      if (patient || breaker_.admits(now)) {
        known.merge(ask(to_ask, deadline));
      } else {
        skipped_.add();
      }
    }

    std::vector<Standing> standings;
    for (const std::vector<Probe>& of_url : probes) {
      standings.push_back(standing_of(of_url, known));
      standings_.at(std::to_underlying(standings.back().kind))->add();
    }
    return standings;
  }

 private:
  static constexpr std::size_t requests_at_once = 16;
  static constexpr Duration request_lifetime = 3s;

  static Counter& standing_counter(Metrics& metrics, const std::string& standing) {
    return metrics.counter("atajo_reputation_urls_total", "URLs judged by reputation, by their standing.",
                           {{"standing", standing}});
  }

  static Counter& unanswered_counter(Metrics& metrics, const std::string& reason) {
    return metrics.counter("atajo_reputation_unanswered_total",
                           "Checks that ran out of time, or that the breaker kept from asking.", {{"reason", reason}});
  }

  [[nodiscard]] std::string key_of(const std::string& hash) const { return hash.substr(0, traits_.key_size); }

  [[nodiscard]] Standing standing_of(std::span<const Probe> probes, const Knowledge& known) const {
    Standing standing{.kind = Standing::Kind::safe};
    for (const Probe& probe : probes) {
      const auto found = known.find(key_of(probe.hash));
      if (found == known.end()) {
        standing.kind = Standing::Kind::unknown;
        continue;
      }
      const auto listing = std::ranges::find(found->second, probe.hash, &ReputationProtocol::Listing::hash);
      if (listing != found->second.end()) {
        return {.kind = Standing::Kind::threat, .threat = {.type = listing->type, .provider = traits_.provider}};
      }
    }
    return standing;
  }

  /// Returns what was learnt by the deadline. It sends no more once a request has failed.
  Knowledge ask(std::span<const Probe> rest, Deadline deadline) {
    const auto inquiry = std::make_shared<Inquiry>();
    const Deadline fair_wait = deadline_in(budget / 2);
    std::size_t sent = 0;
    const auto may_send = [&] { return !rest.empty() && !inquiry->failed && sent - inquiry->ended < requests_at_once; };

    std::unique_lock lock(inquiry->mutex);
    while (inquiry->progress.wait_until(lock, deadline, [&] { return may_send() || inquiry->ended == sent; })) {
      if (!may_send()) return std::exchange(inquiry->learnt, {});
      if (passed(deadline)) break;
      const std::span<const Probe> asked = rest.first(std::min(rest.size(), traits_.questions_per_request));
      rest = rest.subspan(asked.size());
      ++sent;
      lock.unlock();
      send({asked.begin(), asked.end()}, std::max(deadline, deadline_in(request_lifetime)), inquiry);
      lock.lock();
    }
    late_.add();
    if (inquiry->ended == 0 && passed(fair_wait)) breaker_.waited_in_vain(clock_.now());
    return std::exchange(inquiry->learnt, {});
  }

  void send(std::vector<Probe> asked, Deadline deadline, std::shared_ptr<Inquiry> inquiry) {
    requests_.add();
    std::string url = protocol_->request(asked);
    client_->get(std::move(url), deadline,
                 [this, asked = std::move(asked), inquiry = std::move(inquiry),
                  prompt_until = deadline_in(budget)](const Result<HttpClient::Reply>& reply) {
                   if (reply && !passed(prompt_until)) breaker_.answered_promptly();
                   Result<Knowledge> learnt = learn(asked, reply);
                   outage_.note(learnt);
                   const std::scoped_lock lock(inquiry->mutex);
                   ++inquiry->ended;
                   inquiry->failed |= !learnt;
                   if (learnt) inquiry->learnt.merge(*learnt);
                   inquiry->progress.notify_one();
                 });
  }

  Result<Knowledge> learn(std::span<const Probe> asked, const Result<HttpClient::Reply>& reply) {
    if (!reply) return Failure(reply.error());
    if (reply->status != 200) return refused_with(reply->status);
    const Time now = clock_.now();
    ReputationProtocol::Answer answer = TRY(protocol_->read(asked, *reply, now));
    Knowledge learnt;
    for (const Probe& probe : asked) learnt.try_emplace(key_of(probe.hash));
    for (ReputationProtocol::Listing& listing : answer.listings) {
      const auto found = learnt.find(key_of(listing.hash));
      if (found != learnt.end()) found->second.push_back(std::move(listing));
    }
    if (answer.lifetime > Duration()) cache_.put(learnt, now + answer.lifetime);
    return learnt;
  }

  const std::unique_ptr<const ReputationProtocol> protocol_;
  const ReputationProtocol::Traits traits_;
  const Clock& clock_;
  AnswerCache cache_;
  Breaker breaker_;
  Outage outage_;
  const std::array<Counter*, 3> standings_;  ///< By Standing::Kind.
  Counter& requests_;
  Counter& late_;
  Counter& skipped_;
  const std::unique_ptr<HttpClient> client_;  ///< Last, so that it stops calling back before the rest is destroyed.
};

}  // namespace

std::unique_ptr<Reputation> remote_reputation(std::unique_ptr<ReputationProtocol> protocol,
                                              std::unique_ptr<HttpClient> client, const Clock& clock,
                                              Metrics& metrics) {
  return std::make_unique<RemoteReputation>(std::move(protocol), std::move(client), clock, metrics);
}

}  // namespace atajo
