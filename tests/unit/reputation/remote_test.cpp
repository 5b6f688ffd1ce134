#include "abuse/reputation/remote.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <protozero/pbf_writer.hpp>

#include "base/crypto.h"
#include "base/text.h"
#include "support/testing.h"

namespace atajo {
namespace {

using namespace atajo::testing;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::StartsWith;

using Reply = HttpClient::Reply;
using Type = Threat::Type;

constexpr Standing safe{.kind = Standing::Kind::safe};
constexpr Standing unknown{.kind = Standing::Kind::unknown};

constexpr Standing threat(Type type, Threat::Provider provider = Threat::Provider::safe_browsing) {
  return {.kind = Standing::Kind::threat, .threat = {.type = type, .provider = provider}};
}

/// The far end of a client. It gives `reply` at once, or keeps the request waiting if there is none.
struct Service {
  std::optional<Result<Reply>> reply;
  std::vector<std::string> requests;
  std::vector<HttpClient::Done> waiting;
};

class DirectClient final : public HttpClient {
 public:
  explicit DirectClient(Service& service) : service_(service) {}

  void get(std::string url, Deadline /*deadline*/, Done done) override {
    service_.requests.push_back(std::move(url));
    service_.reply ? done(*service_.reply) : service_.waiting.push_back(std::move(done));
  }

 private:
  Service& service_;
};

Reply ok(std::string body, std::string type = "application/json") {
  return {.status = 200, .content_type = std::move(type), .body = std::move(body)};
}

Reply listing(std::string_view hash, std::string_view details = R"({"threatType": "MALWARE"})") {
  return ok(
      fmt::format(R"({{"fullHashes": [{{"fullHash": "{}", "fullHashDetails": [{}]}}], "cacheDuration": "300.5s"}})",
                  base64url(hash), details));
}

class Remote : public ::testing::Test {
 protected:
  void use(std::unique_ptr<ReputationProtocol> protocol) {
    reputation = remote_reputation(std::move(protocol), std::make_unique<DirectClient>(service), clock, metrics);
  }

  void SetUp() override { use(safe_browsing_protocol(origin, "k&y")); }

  Standing judge(std::string_view url, Deadline deadline = in_time()) {
    return reputation->judge({&url, 1}, deadline).at(0);
  }

  /// Asks with nothing cached.
  Standing given(Result<Reply> reply) {
    clock.advance(48h);
    service.reply = std::move(reply);
    return judge("https://www.bad.example/a?b");
  }

  const Url origin = must(Url::parse("https://service.example"));
  const std::string bad = sha256("bad.example/");
  ManualClock clock;
  Metrics metrics;
  Service service{.reply = ok(R"({"cacheDuration": "300s"})")};
  std::unique_ptr<Reputation> reputation;
};

TEST_F(Remote, SafeBrowsingIsSentPrefixesOfHashesAndNeverTheUrl) {
  // The SHA-256 of "example.com/" starts with 73d986e0.
  EXPECT_EQ(judge("https://EXAMPLE.com./#a"), safe);
  EXPECT_THAT(service.requests,
              ElementsAre("https://service.example/v5/hashes:search?key=k%26y&hashPrefixes=c9mG4A%3D%3D"));
}

TEST_F(Remote, TheServicesUrlMayEndInTheVersionOrTheMethod) {
  for (const char* path : {"", "/", "/v5", "/v5/", "/v5/hashes:search"}) {
    const auto protocol = safe_browsing_protocol(must(Url::parse(std::string("http://a.example:81/p") + path)), "k");
    EXPECT_EQ(protocol->request({}), "http://a.example:81/p/v5/hashes:search?key=k") << path;
  }
}

TEST_F(Remote, OnlyAWholeHashMakesAThreat) {
  EXPECT_EQ(given(listing(bad)), threat(Type::malware));
  EXPECT_EQ(given(listing(bad.substr(0, 31) + static_cast<char>(bad.back() ^ 1))), safe);
}

TEST_F(Remote, DetailsThatAreNotToBeEnforcedAreIgnored) {
  for (const std::string detail : {R"({"threatType": "MALWARE", "attributes": ["CANARY"]})",
                                   R"({"threatType": "MALWARE", "attributes": ["FRAME_ONLY"]})",
                                   R"({"threatType": "MALWARE", "attributes": ["NEW"]})", R"({"threatType": "NEW"})",
                                   R"({"threatType": 9})", "{}"}) {
    EXPECT_EQ(given(listing(bad, detail)), safe) << detail;
    EXPECT_EQ(given(listing(bad, detail + R"(, {"threatType": 2, "attributes": []})")),
              threat(Type::social_engineering));
  }
}

TEST_F(Remote, AnAnswerInProtobufReadsTheSameWhateverItsLabel) {
  const auto answer = [&](const std::function<void(protozero::pbf_writer&)>& more) {
    std::string body;
    protozero::pbf_writer message(body);
    message.add_string(15, "a field of a later version");
    protozero::pbf_writer(message, 2).add_int64(1, 60);
    {
      protozero::pbf_writer full_hash(message, 1);
      full_hash.add_bytes(1, bad);
      protozero::pbf_writer detail(full_hash, 2);
      detail.add_enum(1, 3);
      more(detail);
    }
    return ok(body);
  };
  const std::array canary{1};
  EXPECT_EQ(given(answer([](auto& detail) { detail.add_enum(2, 2); })), safe);
  EXPECT_EQ(given(answer([&](auto& detail) { detail.add_packed_enum(2, canary.begin(), canary.end()); })), safe);
  EXPECT_EQ(given(ok("", "application/x-protobuf")), safe);

  Reply whole = answer([](auto& /*detail*/) {});
  EXPECT_EQ(given(whole), threat(Type::unwanted_software));
  service.reply = unavailable("down");
  EXPECT_EQ(judge("http://bad.example"), threat(Type::unwanted_software));
  whole.body.pop_back();
  EXPECT_EQ(given(whole), unknown);
}

TEST_F(Remote, AFailureOrAnAnswerThatMakesNoSenseIsNeverSafe) {
  EXPECT_EQ(given(unavailable("down")), unknown);
  for (const unsigned status : {302U, 403U, 429U, 500U})
    EXPECT_EQ(given(Reply{.status = status, .body = "{}"}), unknown);
  for (const char* body : {"", "<html>Sign in</html>", "hi", "[]", "null", R"({"fullHashes": 1})",
                           R"({"fullHashes": [{}]})", R"({"error": {}})", R"({"fullHashes": [)"}) {
    EXPECT_EQ(given(ok(body)), unknown) << body;
  }
  EXPECT_EQ(given(ok("{}")), safe);
}

TEST_F(Remote, HitsAndMissesAreCachedForAsLongAsTheAnswerSays) {
  service.reply = listing(bad);
  const std::array<std::string_view, 2> urls{"http://bad.example", "http://good.example"};
  EXPECT_THAT(reputation->judge(urls, in_time()), ElementsAre(threat(Type::malware), safe));
  service.reply = unavailable("down");
  clock.advance(300s);
  EXPECT_THAT(reputation->judge(urls, in_time()), ElementsAre(threat(Type::malware), safe));
  EXPECT_EQ(service.requests.size(), 1);
  EXPECT_EQ(judge("http://bad.example/never/asked"), threat(Type::malware));
  EXPECT_EQ(judge("http://good.example/never/asked"), unknown);
  clock.advance(1s);
  EXPECT_THAT(reputation->judge(urls, in_time()), Each(unknown));
}

TEST_F(Remote, ABatchAsksForEachPrefixOnceAndThirtyAtATime) {
  std::vector<std::string> texts;
  texts.reserve(599);
  for (int i = 0; i < 599; ++i) texts.push_back(fmt::format("http://a.example/{}", i));
  const std::vector<std::string_view> urls(texts.begin(), texts.end());
  EXPECT_THAT(reputation->judge(urls, in_time()), Each(safe));
  ASSERT_EQ(service.requests.size(), 20);
  for (const std::string& request : service.requests) EXPECT_EQ(std::ranges::count(request, '&'), 30);

  clock.advance(1h);
  service.reply = Reply{.status = 429};
  EXPECT_THAT(reputation->judge(urls, in_time()), Each(unknown));
  EXPECT_EQ(service.requests.size(), 21);
}

TEST_F(Remote, AnAnswerThatComesTooLateStillFillsTheCache) {
  service.reply.reset();
  while (service.waiting.empty()) EXPECT_EQ(judge("http://bad.example", deadline_in(20ms)), unknown);
  service.waiting.front()(listing(bad));
  EXPECT_EQ(judge("http://bad.example", deadline_in(0s)), threat(Type::malware));
}

TEST_F(Remote, AHungServiceIsAskedOnceASecondUntilItAnswers) {
  const Counter& skipped = metrics.counter("atajo_reputation_unanswered_total", "", {{"reason", "skipped"}});
  const auto skips = [&] {
    const std::uint64_t before = skipped.value();
    EXPECT_EQ(judge("http://a.example", deadline_in(Reputation::budget)), unknown);
    return skipped.value() > before;
  };
  service.reply.reset();
  ASSERT_TRUE(eventually(skips));
  const std::size_t asked = service.requests.size();
  EXPECT_GE(asked, 3);
  EXPECT_TRUE(skips());
  EXPECT_EQ(service.requests.size(), asked);
  clock.advance(1s);
  EXPECT_FALSE(skips());
  EXPECT_TRUE(skips());

  service.reply = ok("{}");
  EXPECT_TRUE(eventually([&] {
    EXPECT_EQ(judge("http://a.example"), safe);
    return judge("http://a.example", deadline_in(Reputation::budget)) == safe;
  }));
}

TEST_F(Remote, TheCacheIsBounded) {
  std::vector<std::string> texts;
  for (std::size_t i = 0; i <= most_cached_answers / 25; ++i) {
    texts.push_back(fmt::format("http://a.b.c.d.e{}.com/1/2/3/4?5", i));
  }
  EXPECT_THAT(reputation->judge(std::vector<std::string_view>(texts.begin(), texts.end()), in_time()), Each(safe));
  const std::size_t asked = service.requests.size();
  judge(texts.back());
  EXPECT_EQ(service.requests.size(), asked);
  judge(texts.front());
  EXPECT_EQ(service.requests.size(), asked + 1);
}

TEST_F(Remote, WebRiskIsSentEachUrlAndItsMatchIsKeptUntilItExpires) {
  use(web_risk_protocol(origin, "k"));
  service.reply = ok(R"({"threat": {"threatTypes": ["NEW", "SOCIAL_ENGINEERING"],
                                    "expireTime": "2027-01-05T10:05:00.045123456Z"}})");
  constexpr Standing deceptive = threat(Type::social_engineering, Threat::Provider::web_risk);
  EXPECT_EQ(judge("https://bad.example/?a=b&c#secret"), deceptive);
  EXPECT_THAT(service.requests, ElementsAre(StartsWith("https://service.example/v1/uris:search?key=k&threatTypes=")));
  EXPECT_TRUE(service.requests.front().ends_with("&uri=https%3A%2F%2Fbad.example%2F%3Fa%3Db%26c"));

  service.reply = ok("{}");
  clock.advance(5min);
  EXPECT_EQ(judge("https://bad.example/?a=b&c"), deceptive);
  clock.advance(1s);
  EXPECT_EQ(judge("https://bad.example/?a=b&c"), safe);
  EXPECT_EQ(judge("mailto:someone@bad.example"), safe);
  EXPECT_EQ(service.requests.size(), 2);
  EXPECT_EQ(given(ok("<html>")), unknown);
}

}  // namespace
}  // namespace atajo
