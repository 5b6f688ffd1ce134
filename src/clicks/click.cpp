#include "clicks/click.h"

#include <absl/container/flat_hash_map.h>

#include "base/bytes.h"

namespace atajo {
namespace {

constexpr std::uint64_t batch_version = 1;
constexpr std::size_t usual_click_size = 40;
constexpr std::size_t least_click_size = 12;

/// Keeps small differences short, whichever their sign.
std::uint64_t zigzag(std::int64_t value) {
  return (static_cast<std::uint64_t>(value) << 1) ^ static_cast<std::uint64_t>(value >> 63);
}
std::uint64_t unzigzag(std::uint64_t value) { return (value >> 1) ^ -(value & 1); }

}  // namespace

std::string_view dimension_name(Dimension dimension) {
  static constexpr PerDimension<std::string_view> names{{"country", "referrer", "device", "browser", "os"}};
  return names[dimension];
}

std::string encode_batch(const Batch& batch) {
  std::string bytes;
  bytes.reserve(batch.clicks.size() * usual_click_size);
  ByteWriter out(bytes);
  out.number(batch_version).text(batch.source).time(batch.arrival).number(batch.clicks.size());
  absl::flat_hash_map<absl::string_view, std::size_t> labels;
  std::uint64_t number = 0;
  Time time;
  for (const Click& click : batch.clicks) {
    out.number(click.number - number).number(zigzag((click.time - time).count()));
    number = click.number;
    time = click.time;
    out.number(static_cast<std::uint64_t>(click.workspace)).text(click.domain).text(click.code);
    for (const std::string_view label : click.labels.values) {
      const auto [entry, is_new] = labels.try_emplace(absl::string_view(label.data(), label.size()), labels.size());
      out.number(entry->second);
      if (is_new) out.text(label);
    }
    out.text({reinterpret_cast<const char*>(&click.visitor), sizeof click.visitor});
    out.number((click.rule * 4U) + (click.qr ? 2U : 0U) + (click.bot ? 1U : 0U));
  }
  return bytes;
}

std::optional<Batch> decode_batch(std::string_view bytes) {
  ByteReader in(bytes);
  if (in.number() != batch_version) return std::nullopt;
  Batch batch{.source = in.text(), .arrival = in.time()};
  const std::uint64_t count = in.number();
  if (batch.source.size() != source_size || count > bytes.size() / least_click_size) return std::nullopt;
  batch.clicks.resize(count);
  std::vector<std::string_view> labels;
  std::uint64_t number = 0;
  std::uint64_t micros = 0;
  for (Click& click : batch.clicks) {
    click.number = number += in.number();
    micros += unzigzag(in.number());
    click.time = from_micros(static_cast<std::int64_t>(micros));
    click.workspace = static_cast<WorkspaceId>(in.number());
    click.domain = in.text();
    click.code = in.text();
    for (std::string_view& label : click.labels.values) {
      const std::uint64_t index = in.number();
      if (index == labels.size()) labels.push_back(in.text());
      if (index >= labels.size()) return std::nullopt;
      label = labels[index];
    }
    in.text().copy(reinterpret_cast<char*>(&click.visitor), sizeof click.visitor);
    const std::uint64_t flags = in.number();
    if (flags > 0xff || click.time < Time()) return std::nullopt;
    click.rule = static_cast<std::uint8_t>(flags / 4);
    click.qr = (flags & 2) != 0;
    click.bot = (flags & 1) != 0;
  }
  if (!in.ok() || !in.done()) return std::nullopt;
  return batch;
}

}  // namespace atajo
