#include "telemetry/metrics.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <map>
#include <mutex>

namespace atajo {

std::uint64_t Counter::value() const {
  std::uint64_t total = 0;
  for (const Cell& cell : cells_) total += cell.value.load(std::memory_order_relaxed);
  return total;
}

struct Metrics::Families {
  struct Family {
    std::string help;
    std::map<Labels, Counter> counters;
    std::map<Labels, std::function<double()>> gauges;
  };

  Family& named(const std::string& name, const std::string& help) {
    const auto [entry, added] = by_name.try_emplace(name);
    if (added) entry->second.help = help;
    return entry->second;
  }

  std::mutex mutex;
  std::map<std::string, Family> by_name;
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {}
Metrics::~Metrics() = default;

Counter& Metrics::counter(const std::string& name, const std::string& help, const Labels& labels) {
  const std::lock_guard lock(families_->mutex);
  return families_->named(name, help).counters[labels];
}

void Metrics::gauge(const std::string& name, const std::string& help, std::function<double()> read,
                    const Labels& labels) {
  const std::lock_guard lock(families_->mutex);
  families_->named(name, help).gauges[labels] = std::move(read);
}

double Metrics::total(const std::string& name, const Labels& labels) const {
  const auto wanted = [&](const Labels& own) {
    return std::ranges::all_of(labels, [&](const auto& label) { return std::ranges::count(own, label) > 0; });
  };
  const std::lock_guard lock(families_->mutex);
  const auto family = families_->by_name.find(name);
  if (family == families_->by_name.end()) return 0;
  double sum = 0;
  for (const auto& [own, counter] : family->second.counters)
    sum += wanted(own) ? static_cast<double>(counter.value()) : 0;
  for (const auto& [own, read] : family->second.gauges) sum += wanted(own) ? read() : 0;
  return sum;
}

std::string Metrics::render() const {
  std::vector<prometheus::MetricFamily> collected;
  const std::lock_guard lock(families_->mutex);
  for (const auto& [name, family] : families_->by_name) {
    prometheus::MetricFamily& out = collected.emplace_back();
    out.name = name;
    out.help = family.help;
    out.type = family.counters.empty() ? prometheus::MetricType::Gauge : prometheus::MetricType::Counter;
    const auto add = [&out](const Labels& labels) -> prometheus::ClientMetric& {
      prometheus::ClientMetric& metric = out.metric.emplace_back();
      for (const auto& [label, value] : labels) metric.label.push_back({.name = label, .value = value});
      return metric;
    };
    for (const auto& [labels, counter] : family.counters)
      add(labels).counter.value = static_cast<double>(counter.value());
    for (const auto& [labels, read] : family.gauges) add(labels).gauge.value = read();
  }
  return prometheus::TextSerializer().Serialize(collected);
}

}  // namespace atajo
