// Prints what each step of telling who a visitor is costs. Usage: visitors_bench COUNTRY_MMDB < AGENTS (one a line)

#include <fmt/core.h>
#include <sys/resource.h>

#include <array>
#include <ctime>
#include <iostream>
#include <random>
#include <vector>

#include "visitors/agent.h"
#include "visitors/country.h"
#include "visitors/proxies.h"
#include "visitors/referrer.h"

namespace atajo {
namespace {

struct Header {
  std::string_view name;
  std::string_view value;
};

long peak_kib() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

template <typename Step>
void measure(std::string_view name, std::size_t calls, const Step& step) {
  const long memory = peak_kib();
  const std::clock_t start = std::clock();
  for (std::size_t i = 0; i < calls; ++i) step(i);
  const double micros = 1e6 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  fmt::print("| {} | {:.2f} µs | {} KiB |\n", name, micros / static_cast<double>(calls), peak_kib() - memory);
}

void run(const std::string& database_path, const std::vector<std::string>& agents) {
  constexpr std::size_t many = 1'000'000;
  std::mt19937 random;
  Metrics metrics;
  AgentReader reader(metrics);
  AgentReader hurried(metrics, {.time_per_second = 0s, .saved_time = 0s});
  const auto any_agent = [&]() -> const std::string& { return agents[random() % agents.size()]; };

  fmt::print("| Step | CPU a call | Peak memory added |\n|---|---|---|\n");
  measure("First common agent, compiling isbot", 1,
          [&](auto) { std::ignore = reader.read("Mozilla/5.0 (Linux; Android 10; K) Chrome/131.0 Safari/537.36"); });
  measure("First rare agent, compiling uap-core", 1, [&](auto) { std::ignore = reader.read("Rare/1.0 Darwin/24.1"); });
  measure("Agent, by the patterns", agents.size(), [&](auto i) { std::ignore = reader.read_thoroughly(agents[i]); });
  measure("Agent, from the cache", many, [&](auto) { std::ignore = reader.read(any_agent()); });
  measure("Agent, by the quick rules", many, [&](auto) { std::ignore = hurried.read(any_agent()); });

  CountryDatabase countries;
  measure("Loading the country database", 1, [&](auto) {
    if (const auto loaded = countries.load(database_path); !loaded) throw std::runtime_error(loaded.error().detail);
  });
  measure("Country of a random IPv4 address", many,
          [&](auto) { std::ignore = countries.find(IpAddress::v4(static_cast<std::uint32_t>(random()))); });

  std::string buffer;
  measure("Referrer", many, [&](auto) { referrer_host("https://www.news.example/today?page=2", buffer); });

  const auto proxies = TrustedProxies::parse(std::array<std::string, 1>{"private"}).value();
  const std::vector<Header> headers{{"Host", "s.example"}, {"Accept", "*/*"}, {"X-Forwarded-For", "203.0.113.7"}};
  measure("Address behind one proxy", many,
          [&](auto) { std::ignore = proxies.origin(IpAddress::v4(0x0a000001), std::span(headers)); });
}

}  // namespace
}  // namespace atajo

int main(int argc, char** argv) {
  std::vector<std::string> agents;
  for (std::string line; argc == 2 && std::getline(std::cin, line);) agents.push_back(line);
  if (agents.empty()) {
    std::cerr << "Usage: visitors_bench COUNTRY_MMDB < AGENTS\n";
    return 2;
  }
  atajo::run(argv[1], agents);
}
