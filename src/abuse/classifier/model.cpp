#include "abuse/classifier/model.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/bytes.h"
#include "base/crypto.h"
#include "base/quantity.h"
#include "base/text.h"

namespace atajo {
namespace {

constexpr std::string_view format_name = "atajo-classifier ";
constexpr unsigned format_version = 1;

/// Calls `visit` on each number that isn't in a table, in their stored order.
void each_number(auto& model, auto visit) {
  for (auto& layer : model.network.weights) std::ranges::for_each(layer, visit);
  std::ranges::for_each(model.network.biases, visit);
  std::ranges::for_each(model.network.outputs, visit);
  visit(model.flag_output);
  visit(model.hold_output);
}

void write_float(ByteWriter& out, float number) { out.number(std::bit_cast<std::uint32_t>(number)); }
float read_float(ByteReader& in) {
  const auto number = std::bit_cast<float>(static_cast<std::uint32_t>(in.number()));
  if (std::isnan(number)) in.give_up();
  return number;
}

Failure damaged() { return invalid("invalid_model", "It is damaged. Make it again with `atajo abuse train`."); }

Result<UrlModel> read_model(std::string_view bytes) {
  ByteReader outer(bytes);
  const std::string_view body = outer.text();
  if (outer.text() != digest({body}) || !outer.done()) return damaged();

  UrlModel model;
  ByteReader in(body);
  for (GramTable* table : {&model.name, &model.path, &model.spelling, &model.reviewed_grams}) {
    table->unit = read_float(in);
    const std::string_view steps = in.text();
    if (!steps.empty() && steps.size() != UrlFeatures::gram_places) return damaged();
    table->steps.assign(steps.begin(), steps.end());
  }
  each_number(model, [&](float& number) { number = read_float(in); });
  while (in.ok() && !in.done()) {
    const std::uint64_t subject = in.number();
    model.reviewed_subjects[subject] = read_float(in);
  }
  if (!in.ok() || !std::isgreater(model.hold_output, model.flag_output)) return damaged();
  return model;
}

}  // namespace

GramTable GramTable::rounded(const std::vector<float>& weights) {
  GramTable table{.unit = 1e-6F, .steps = std::vector<std::int8_t>(UrlFeatures::gram_places)};
  for (const float weight : weights) table.unit = std::max(table.unit, std::abs(weight) / 127);
  std::ranges::transform(weights, table.steps.begin(),
                         [&](float weight) { return static_cast<std::int8_t>(std::lround(weight / table.unit)); });
  return table;
}

float GramTable::share(std::size_t gram_count) {
  return 1 / std::sqrt(static_cast<float>(std::max<std::size_t>(gram_count, 1)));
}

float GramTable::score(const UrlFeatures::Grams& grams) const {
  if (steps.empty()) return 0;
  int sum = 0;
  for (const std::uint16_t gram : grams) sum += steps[gram];
  return static_cast<float>(sum) * unit * share(grams.size());
}

Network::Layer Network::hidden(const Inputs& inputs) const {
  Layer layer = biases;
  for (std::size_t input = 0; input < input_count; ++input) {
    const float value = inputs[input];
    if (value == 0) continue;
    for (std::size_t unit = 0; unit < width; ++unit) layer[unit] += value * weights[input][unit];
  }
  for (std::size_t unit = 1; unit < width; ++unit) layer[unit] = std::max(layer[unit], 0.0F);
  return layer;
}

float Network::output(const Layer& hidden) const {
  float sum = 0;
  for (std::size_t unit = 0; unit < width; ++unit) sum += hidden[unit] * outputs[unit];
  return sum;
}

Result<UrlModel> UrlModel::parse(std::string_view text) {
  const std::string_view heading = text.substr(0, text.find_first_of("\r\n"));
  const auto version = heading.starts_with(format_name)
                           ? parse_integer<unsigned>(trim(heading.substr(format_name.size())))
                           : std::nullopt;
  if (!version) return invalid("invalid_model", "It is not a model. `atajo abuse train FILE` makes one.");
  if (*version != format_version) {
    return invalid("invalid_model",
                   fmt::format("Its format is version {}, and this Atajo reads version {}. Use the release that "
                               "made it, or make it again with `atajo abuse train`.",
                               *version, format_version));
  }
  std::string encoded(text.substr(heading.size()));
  std::erase_if(encoded, [](char c) { return c == '\r' || c == '\n' || c == ' '; });
  return read_model(from_base64url(encoded).value_or(""));
}

std::string UrlModel::to_text() const {
  std::string body;
  ByteWriter out(body);
  for (const GramTable* table : {&name, &path, &spelling, &reviewed_grams}) {
    write_float(out, table->unit);
    out.text(std::string(table->steps.begin(), table->steps.end()));
  }
  each_number(*this, [&](float number) { write_float(out, number); });
  for (const auto& [subject, weight] : reviewed_subjects) write_float(out.number(subject), weight);

  std::string bytes;
  ByteWriter(bytes).text(body).text(digest({body}));
  const std::string encoded = base64url(bytes);
  constexpr std::size_t line_size = 120;
  std::string text = fmt::format("{}{}\n", format_name, format_version);
  for (std::size_t at = 0; at < encoded.size(); at += line_size) text.append(encoded, at, line_size) += '\n';
  return text;
}

Network::Inputs UrlModel::inputs(const UrlFeatures& features) const {
  static const std::array<float, 256> logarithms = [] {
    std::array<float, 256> table{};
    for (std::size_t count = 0; count < table.size(); ++count) table[count] = std::log1p(static_cast<float>(count));
    return table;
  }();
  Network::Inputs inputs{};
  std::ranges::transform(features.traits, inputs.begin(), [](std::uint8_t count) { return logarithms[count]; });
  inputs[Network::name_grams] = name.score(features.name);
  inputs[Network::path_grams] = path.score(features.path);
  inputs[Network::name_spelling] = spelling.score(features.name_letters);
  inputs[Network::path_spelling] = spelling.score(features.path_letters);
  return inputs;
}

float UrlModel::suspicion(const Network::Inputs& inputs) const {
  return (network.output(network.hidden(inputs)) - flag_output) * hold_suspicion / (hold_output - flag_output);
}

float UrlModel::suspicion(const Url& url, const UrlSite& site, const UrlFeatures& features) const {
  // The text of a short link says nothing of where it ends, so every one is flagged and none is held.
  constexpr float of_shortener = 0.5F;
  constexpr float most_of_known_site = -3;
  float found = site.kind == UrlSite::Kind::shortener ? of_shortener : suspicion(inputs(features));
  if (site.kind == UrlSite::Kind::known) found = std::min(found, most_of_known_site);
  return found + correction(url, site, features);
}

float UrlModel::correction(const Url& url, const UrlSite& site, const UrlFeatures& features) const {
  if (reviewed_subjects.empty()) return 0;
  const auto found = reviewed_subjects.find(subject(url, site));
  return (found == reviewed_subjects.end() ? 0 : found->second) +
         (site.shared ? 0 : reviewed_grams.score(features.name) + reviewed_grams.score(features.path));
}

std::uint64_t UrlModel::subject(const Url& url, const UrlSite& site) {
  return site.shared ? digest_number({url.host->name(), url.path, url.query_and_fragment})
                     : digest_number({site.domain});
}

}  // namespace atajo
