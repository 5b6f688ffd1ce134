#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "abuse/classifier/model.h"

namespace atajo {

struct LabelledUrl {
  Url url;
  std::string source;  ///< The list that it came from. Lists differ in ways that a model must not learn.
  bool phishing = false;
};

enum class TrainingStart : std::uint8_t {
  by_size,  ///< From scratch if there are enough examples, and else from the shipped model.
  scratch,
  shipped,
};

/// How some URLs fared under a model that had seen nothing of their sites.
struct HeldOutFigures {
  std::string source;
  std::string group;
  std::size_t urls = 0;
  std::size_t flagged = 0;  ///< Or held.
  std::size_t held = 0;
};

struct Training {
  UrlModel model;
  bool from_scratch = false;
  bool sources_left_out = false;  ///< Whether the figures are of whole sources left out, or only of sites.
  std::size_t exempt = 0;         ///< Examples that were not used, since they are never suspicious.
  std::vector<HeldOutFigures> figures;
  std::vector<HeldOutFigures> figures_before;  ///< The same for `shipped`, when it was the start.
};

/// Takes seconds, on several threads. The same examples always give the same model.
Result<Training> train_classifier(std::span<const LabelledUrl> examples, TrainingStart start, const UrlModel& shipped);

}  // namespace atajo
