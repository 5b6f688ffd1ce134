#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "abuse/classifier/features.h"
#include "base/result.h"

namespace atajo {

/// A weight for each n-gram, in a byte.
struct GramTable {
  static GramTable rounded(const std::vector<float>& weights);

  /// What a text of this many n-grams is multiplied by, so that a long one doesn't outweigh a short one.
  static float share(std::size_t gram_count);

  /// 0 if the table is empty.
  [[nodiscard]] float score(const UrlFeatures::Grams& grams) const;

  float unit = 0;
  std::vector<std::int8_t> steps;
};

/// A linear model with one small hidden layer beside it.
struct Network {
  /// The inputs that follow the traits.
  enum Learnt : std::uint8_t { name_grams = UrlFeatures::trait_count, path_grams, name_spelling, path_spelling };
  static constexpr std::size_t input_count = path_spelling + 1;
  static constexpr std::size_t width = 24;

  using Inputs = std::array<float, input_count>;
  using Layer = std::array<float, width>;

  /// The first unit is the linear model, which passes unchanged; the others are rectified.
  [[nodiscard]] Layer hidden(const Inputs& inputs) const;
  [[nodiscard]] float output(const Layer& hidden) const;

  std::array<Layer, input_count> weights{};
  Layer biases{};
  Layer outputs{};
};

/// Everything that training finds out.
struct UrlModel {
  /// Suspicion is the logit of a score: links are flagged from 0, and held from here.
  static constexpr float hold_suspicion = 2.1972246F;

  static Result<UrlModel> parse(std::string_view text);

  /// The stored form: a line with the version, then lines of base64.
  [[nodiscard]] std::string to_text() const;

  [[nodiscard]] Network::Inputs inputs(const UrlFeatures& features) const;

  /// The network's output, on the scale of suspicion.
  [[nodiscard]] float suspicion(const Network::Inputs& inputs) const;

  /// With the rules for shorteners and known sites, and with the corrections.
  [[nodiscard]] float suspicion(const Url& url, const UrlSite& site, const UrlFeatures& features) const;

  [[nodiscard]] float correction(const Url& url, const UrlSite& site, const UrlFeatures& features) const;

  /// What a review is remembered by: a hash of the domain, or of the page where strangers share the domain.
  static std::uint64_t subject(const Url& url, const UrlSite& site);

  GramTable name;
  GramTable path;
  GramTable spelling;  ///< How much each letter surprises after the two before it, in benign URLs.
  Network network;
  float flag_output = 0;
  float hold_output = 1;

  /// Corrections from an operator's reviews, added to the suspicion. The shipped model has none.
  GramTable reviewed_grams;
  std::map<std::uint64_t, float> reviewed_subjects;
};

}  // namespace atajo
