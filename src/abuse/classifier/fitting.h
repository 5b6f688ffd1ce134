#pragma once

#include <cstdint>
#include <span>

#include "abuse/classifier/model.h"

namespace atajo {

/// One labelled URL, ready to learn from.
struct UrlSample {
  const Url* url = nullptr;
  UrlSite site;
  UrlFeatures features;
  std::uint64_t owner = 0;  ///< A hash of the registered domain. Nothing is judged by what its own owner taught.
  std::size_t source = 0;
  bool phishing = false;
  bool derived = false;  ///< The home page of a benign row's host, which is not itself a row.
};

using UrlSamples = std::span<const UrlSample* const>;

/// A model without thresholds, from samples of both labels. The same samples always give the same model.
UrlModel fit_model(UrlSamples samples);

/// `model` with corrections that move each sample to its label's side.
UrlModel fit_corrections(UrlModel model, UrlSamples samples);

}  // namespace atajo
