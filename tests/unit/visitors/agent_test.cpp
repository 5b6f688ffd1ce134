#include "visitors/agent.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <boost/json/parse.hpp>
#include <fstream>
#include <map>

#include "support/testing.h"

namespace atajo::testing {
namespace {

std::string blink(std::string_view platform, std::string_view rest) {
  return fmt::format("Mozilla/5.0 ({}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 {}", platform, rest);
}
std::string windows(const std::string& rest = "") {
  return blink("Windows NT 10.0; Win64; x64", "Safari/537.36 " + rest);
}
std::string android(const std::string& model, const std::string& rest = "") {
  return blink("Linux; Android 14; " + model, "Mobile Safari/537.36 " + rest);
}
std::string webkit(const std::string& platform, const std::string& rest) {
  return "Mozilla/5.0 (" + platform + ") AppleWebKit/605.1.15 (KHTML, like Gecko) " + rest;
}
std::string iphone(const std::string& rest) { return webkit("iPhone; CPU iPhone OS 18_1 like Mac OS X", rest); }
std::string mac(const std::string& rest = "") {
  return webkit("Macintosh; Intel Mac OS X 10_15_7", "Version/18.1 Safari/605.1.15 " + rest);
}

std::string describe(const Agent& agent) {
  return fmt::format("{}, {}, {}", device_name(agent.device), agent.browser, agent.os);
}

constexpr AgentReader::Limits no_time{.time_per_second = 0s, .saved_time = 0s};

class Agents : public ::testing::Test {
 public:
  std::string read(std::string_view user_agent) { return describe(reader.read_thoroughly(user_agent)); }

  std::uint64_t reads_by(const std::string& means) {
    return metrics.counter("atajo_agents_read_total", "", {{"by", means}}).value();
  }

  Metrics metrics;
  AgentReader reader{metrics};
  AgentReader hurried{metrics, no_time};
};

TEST_F(Agents, CommonBrowsersGetTheirEverydayNamesEvenInAHurry) {
  const std::map<std::string, std::string> cases{
      {windows(), "desktop, Chrome, Windows"},
      {windows("Edg/131.0.0.0"), "desktop, Edge, Windows"},
      {windows("OPR/115.0.0.0"), "desktop, Opera, Windows"},
      {mac(), "desktop, Safari, macOS"},
      {"Mozilla/5.0 (X11; Ubuntu; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0", "desktop, Firefox, Linux"},
      {blink("X11; CrOS x86_64 14541.0.0", "Safari/537.36"), "desktop, Chrome, ChromeOS"},
      {android("K"), "mobile, Chrome, Android"},
      {android("K", "SamsungBrowser/27.0"), "mobile, Samsung Internet, Android"},
      {blink("Linux; Android 10; K", "Safari/537.36"), "tablet, Chrome, Android"},
      {"Mozilla/5.0 (Android 14; Mobile; rv:133.0) Gecko/133.0 Firefox/133.0", "mobile, Firefox, Android"},
      {"Mozilla/5.0 (Android 14; Tablet; rv:133.0) Gecko/133.0 Firefox/133.0", "tablet, Firefox, Android"},
      {iphone("Version/18.1 Mobile/15E148 Safari/604.1"), "mobile, Safari, iOS"},
      {iphone("CriOS/131.0.6778.73 Mobile/15E148 Safari/604.1"), "mobile, Chrome, iOS"},
      {webkit("iPad; CPU OS 17_7 like Mac OS X", "Version/17.7 Mobile/15E148 Safari/604.1"), "tablet, Safari, iOS"},
      {blink("SMART-TV; Linux; Tizen 8.0", "TV Safari/537.36"), "tv, Chrome, Tizen"},
      {blink("Windows NT 10.0; Xbox; Xbox One", "Safari/537.36 Edge/44.1"), "other, Edge, Windows"},
  };
  for (const auto& [agent, expected] : cases) {
    EXPECT_EQ(read(agent), expected) << agent;
    EXPECT_EQ(describe(hurried.read(agent)), expected) << agent;
  }
}

TEST_F(Agents, ThePatternSetsKnowWhatOurRulesDoNot) {
  EXPECT_EQ(read("Mozilla/5.0 (X11; Linux i686; rv:91.0) Gecko/20100101 Firefox/91.0 SeaMonkey/2.53.18"),
            "desktop, SeaMonkey, Linux");
  EXPECT_EQ(read(blink("Web0S; Linux/SmartTV", "Safari/537.36")), "tv, Chrome, webOS");
  EXPECT_EQ(read(iphone("Mobile/15E148")), "mobile, Safari, iOS");
  EXPECT_EQ(read(windows("Playwright/1.49")), "bot, unknown, unknown");
}

TEST_F(Agents, AProductLineOutweighsTheWordMobile) {
  EXPECT_EQ(read(android("Acme Tab 3")), "tablet, Chrome, Android");
  EXPECT_EQ(read(android("Acme Box 3")), "tv, Chrome, Android");
  EXPECT_EQ(read(android("Acme Chromebook 3")), "desktop, Chrome, Android");
  EXPECT_EQ(read(android("Coolpad 3")), "mobile, Chrome, Android");
}

TEST_F(Agents, APhonesNameMakesItNeitherABotNorAnotherBrowser) {
  for (const char* model : {"CUBOT X30", "Acme Radar Build/A1", "en-us; Acme Discovery", "Acme Brave"}) {
    EXPECT_EQ(read(android(model)), "mobile, Chrome, Android") << model;
  }
}

TEST_F(Agents, LinkPreviewsAndEmptyAgentsAreBotsEvenInAHurry) {
  for (const std::string& agent : std::vector<std::string>{
           "", " \t", "Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)", "Slack-ImgProxy 1.0",
           "WhatsApp/2.24.20.89 A", "WhatsApp/2.24.1 Android/14", "Twitterbot/1.0", "facebookexternalhit/1.1",
           "meta-externalagent/1.1", "TelegramBot (like TwitterBot)", "Mozilla/5.0 (compatible; Discordbot/2.0)",
           "LinkedInBot/1.0 (compatible; Mozilla/5.0)", mac("facebookexternalhit/1.1 Facebot Twitterbot/1.0"),
           android("Nexus 5X", "(compatible; Googlebot/2.1)"), "curl/8.5.0"}) {
    EXPECT_EQ(reader.read(agent), bot_agent) << agent;
    EXPECT_EQ(hurried.read(agent), bot_agent) << agent;
  }
}

TEST_F(Agents, TheBrowsersInsideThoseAppsArePeople) {
  const std::map<std::string, std::string> cases{
      {android("Pixel 8; wv", "[FB_IAB/FB4A;FBAV/490.0.0.1;FBMF/Google;]"), "mobile, Facebook, Android"},
      {iphone("Mobile/22B83 [FBAN/FBIOS;FBAV/490.0.0.1]"), "mobile, Facebook, iOS"},
      {iphone("Mobile/22B83 Instagram 359.0.0 (iPhone16,1; iOS 18_1)"), "mobile, Instagram, iOS"},
      {iphone("Mobile/15E148 [LinkedInApp]/9.30.1"), "mobile, LinkedIn, iOS"},
      {iphone("Mobile/22B83 Twitter for iPhone/10.68"), "mobile, Twitter, iOS"},
      {iphone("Version/18.1 Mobile/15E148 Safari/604.1 [WAiOS/2.25.1]"), "mobile, WhatsApp, iOS"},
      {android("K", "Telegram-Android/11.4.2 (Google Pixel 8; Android 14; SDK 34; HIGH)"), "mobile, Telegram, Android"},
      {windows("Slack/4.41.97 Electron/33.2.0"), "desktop, Slack, Windows"},
      {windows("discord/1.0.9173 Electron/32.2.2"), "desktop, Discord, Windows"},
  };
  for (const auto& [agent, expected] : cases) EXPECT_EQ(read(agent), expected) << agent;
}

TEST(Prefetch, EachBrowsersHeaderAnnouncesIt) {
  EXPECT_TRUE(announces_prefetch("Sec-Purpose", "prefetch;prerender"));
  EXPECT_TRUE(announces_prefetch("purpose", "Prefetch"));
  EXPECT_TRUE(announces_prefetch("X-Purpose", "preview"));
  EXPECT_TRUE(announces_prefetch("X-moz", "prefetch"));
  EXPECT_FALSE(announces_prefetch("Purpose", "reading"));
  EXPECT_FALSE(announces_prefetch("Referer", "prefetch"));
}

TEST(Devices, EachNameReadsBack) {
  for (const char* name : {"desktop", "mobile", "tablet", "tv", "other", "bot", "unknown"}) {
    EXPECT_EQ(device_name(must(parse_device(name))), name);
  }
  EXPECT_EQ(parse_device("phone"), std::nullopt);
}

TEST_F(Agents, AStrangerCannotInventAName) {
  // For these, uap-core takes the family from the text.
  EXPECT_EQ(read("Invented/1.0 CFNetwork/1568.200.51 Darwin/24.1.0"), "mobile, unknown, iOS");
  EXPECT_EQ(read("HbbTV/1.1.1 (;Invented;a;b;c;) Opera/9.80"), "tv, Opera, unknown");
}

TEST_F(Agents, OnlyTheStartOfALongAgentIsRead) {
  std::string agent = windows();
  agent.resize(max_agent_size, ' ');
  EXPECT_EQ(read(agent + "Googlebot"), "desktop, Chrome, Windows");
}

TEST_F(Agents, AnyBytesAnywhereAreSafeToRead) {
  const std::string agent = android("en-us; Acme Tab Build/A1; wv", "Acme/1.0");
  for (std::size_t size = 0; size < agent.size(); ++size) {
    for (const char byte : {'\0', '\xff', ';', ')', '('}) {
      const std::string damaged = agent.substr(0, size) + std::string(size % 2 == 0 ? 1 : 600, byte);
      EXPECT_THAT(reader.read_thoroughly(damaged).os, ::testing::AnyOf("unknown", "Linux", "Android"));
    }
  }
}

TEST_F(Agents, TheCacheKeepsWhatIsInUseAndForgetsTheRest) {
  AgentReader small(metrics, {.cached_agents = 8});
  for (int i = 0; i < 100; ++i) {
    EXPECT_EQ(small.read_thoroughly(windows()).os, "Windows");
    EXPECT_EQ(small.read_thoroughly(android(std::to_string(i))).os, "Android");
  }
  EXPECT_EQ(reads_by("cache"), 99);
  EXPECT_EQ(small.read_thoroughly(android("0")).os, "Android");
  EXPECT_EQ(reads_by("patterns"), 102);
}

TEST_F(Agents, AFloodOfNewAgentsGetsQuickRulesOnceTheTimeIsSpent) {
  AgentReader limited(metrics, {.time_per_second = 0s, .saved_time = 1us});
  for (int i = 0; i < 1000; ++i) EXPECT_EQ(limited.read(android(std::to_string(i))).device, Device::mobile);
  EXPECT_GT(reads_by("patterns"), 0);
  EXPECT_GT(reads_by("quick_rules"), 900);
}

TEST_F(Agents, AHurriedReadingIsCorrectedWhenThereIsTimeAgain) {
  AgentReader limited(metrics, {.time_per_second = 10ms, .saved_time = 1us});
  std::string agent;
  int serial = 0;
  while (serial < 100'000 && limited.read(agent = windows(fmt::format("Playwright/1.{}", serial))).bot()) ++serial;
  ASSERT_EQ(reads_by("quick_rules"), 1);
  EXPECT_TRUE(eventually([&] { return limited.read(agent).bot(); }));
}

TEST_F(Agents, ThreadsShareOneReader) {
  AgentReader small(metrics, {.cached_agents = 16});
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 500; ++i) ASSERT_EQ(small.read(android(std::to_string(i % 40), "Acme/1")).os, "Android");
    });
  }
}

struct Share {
  void count(bool yes) {
    part += yes ? 1 : 0;
    ++whole;
  }
  [[nodiscard]] double percent() const { return 100.0 * part / whole; }

  int part = 0;
  int whole = 0;
};

using Shares = std::map<std::string, Share>;

// Scores the rows of one source, or of all if it is "".
Shares score(const std::string& path, std::string_view source, const std::function<Agent(std::string_view)>& read) {
  Shares shares;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    auto row = boost::json::parse(line).as_object();
    if (!source.empty() && row["source"].as_string() != source) continue;
    const Agent agent = read(row["ua"].as_string());
    shares[row["bot"].as_bool() ? "bots found" : "people called bots"].count(agent.bot());
    const std::string device(row["device"].is_string() ? row["device"].as_string() : "");
    if (device.empty() || device == "console") continue;
    const bool right = device_name(agent.device) == (device == "phone" ? "mobile" : device);
    shares[device].count(right);
    if (device != "tv") shares["devices right"].count(right);
  }
  for (const auto& [name, share] : shares) {
    fmt::print("  {}: {:.1f}% ({} of {})\n", name, share.percent(), share.part, share.whole);
  }
  return shares;
}

TEST_F(Agents, BotsAndDevicesAreToldApartInThePublicDataSet) {
  const std::string path = data_set("user-agents.jsonl");
  if (path.empty()) GTEST_SKIP() << "user-agents.jsonl is not in $ATAJO_TEST_DATA";
  for (const std::string_view source : {"", "device-detector"}) {
    fmt::print("Rows of {}\n", source.empty() ? "every source" : source);
    Shares shares = score(path, source, [&](std::string_view agent) { return reader.read_thoroughly(agent); });
    EXPECT_GE(shares["bots found"].percent(), 99);
    EXPECT_LE(shares["people called bots"].percent(), 1);
    EXPECT_GE(shares["devices right"].percent(), 90);
  }
  fmt::print("Rows of every source, by the quick rules\n");
  Shares shares = score(path, "", [&](std::string_view agent) { return hurried.read(agent); });
  EXPECT_GE(shares["bots found"].percent(), 90);
  EXPECT_LE(shares["people called bots"].percent(), 2);
  EXPECT_GE(shares["devices right"].percent(), 90);
}

}  // namespace
}  // namespace atajo::testing
