#include "abuse/classifier/classifier.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <initializer_list>

#include "abuse/classifier/model.h"
#include "abuse/classifier/shipped.model.h"
#include "base/decoder.h"
#include "base/file.h"

namespace atajo {
namespace {

constexpr std::size_t largest_model = 16 << 20;

constexpr auto reasons = std::to_array<Classifier::Reason>({
    {.code = "ip_address", .text = "The host is a bare IP address."},
    {.code = "unusual_port", .text = "It names an unusual port."},
    {.code = "free_hosting", .text = "It is on a service where anyone can put up a page."},
    {.code = "cheap_domain", .text = "Its top-level domain is often used for abuse."},
    {.code = "brand_in_host", .text = "The host names a brand, and is not known to be that brand's."},
    {.code = "brand_lookalike", .text = "The host looks like a misspelt brand."},
    {.code = "brand_in_path", .text = "The path names a brand on another's site."},
    {.code = "disguised_host", .text = "The host is made to read like another address."},
    {.code = "international_host", .text = "The host has letters that may pass for others."},
    {.code = "random_host", .text = "The host looks random."},
    {.code = "lure_words", .text = "It has words such as login, verify or prize."},
    {.code = "site_internals", .text = "The page is in a folder where sites don't publish pages."},
    {.code = "host_like_phishing", .text = "The host resembles those of known phishing."},
    {.code = "path_like_phishing", .text = "The path resembles those of known phishing."},
    {.code = "shape_like_phishing", .text = "Its overall shape resembles known phishing."},
    {.code = "like_reviewed", .text = "It resembles links that were blocked here."},
    {.code = "other_shortener", .text = "It leads to another shortener, which hides where it ends."},
    {.code = "burst", .text = "Its creator made many links in a short time."},
    {.code = "new_domain", .text = "Its creator made many links to this new domain."},
    {.code = "shortener_chains", .text = "Its creator made several links to other shorteners."},
});

/// What each thing that a creator did adds to the suspicion.
constexpr float of_burst = 0.6F;
constexpr float of_new_domain = 0.9F;
constexpr float of_chains = 1.2F;

float with_conduct(float of_url, Conduct conduct) {
  float suspicion = of_url + (conduct.burst ? of_burst : 0) + (conduct.new_domain ? of_new_domain : 0) +
                    (conduct.chains ? of_chains : 0);
  // A burst to one new domain is what a spam run looks like, however plain its URLs.
  if (conduct.burst && conduct.new_domain) suspicion = std::max(suspicion, 0.1F);
  return of_url < 0 ? std::min(suspicion, UrlModel::hold_suspicion - 0.1F) : suspicion;
}

struct Cause {
  std::string_view code;
  float weight = 0;
};

/// Weighs each cause by how far the suspicion falls without it.
std::vector<Cause> causes_in_text(const UrlModel& model, const UrlFeatures& features) {
  constexpr float least_weight = 0.25F;
  const Network::Inputs inputs = model.inputs(features);
  const float whole = model.suspicion(inputs);
  std::vector<Cause> causes;
  const auto weigh = [&](std::string_view code, auto... places) {
    Network::Inputs without = inputs;
    // A negative input speaks for the URL, so it stays.
    for (const std::size_t place : {static_cast<std::size_t>(places)...})
      without[place] = std::min(without[place], 0.0F);
    const float weight = whole - model.suspicion(without);
    if (weight >= least_weight) causes.push_back({.code = code, .weight = weight});
  };
  weigh("ip_address", Trait::address);
  weigh("unusual_port", Trait::port);
  weigh("free_hosting", Trait::hosting);
  weigh("cheap_domain", Trait::abused_suffix, Trait::cheap_suffix);
  weigh("brand_in_host", Trait::brand_in_owner, Trait::brand_in_subdomain);
  weigh("brand_lookalike", Trait::brand_imitated);
  weigh("brand_in_path", Trait::brand_in_path);
  weigh("disguised_host", Trait::suffix_in_name);
  weigh("international_host", Trait::punycode);
  weigh("random_host", Network::name_spelling, Trait::name_switches);
  weigh("lure_words", Trait::name_lures, Trait::path_lures);
  weigh("site_internals", Trait::site_internals);
  weigh("host_like_phishing", Network::name_grams);
  weigh("path_like_phishing", Network::path_grams);
  return causes;
}

Result<UrlModel> read_model_file(const std::string& path) {
  const std::string bytes = TRY(read_up_to(TRY(open_file(path, O_RDONLY)), largest_model, path));
  Result<UrlModel> model = UrlModel::parse(decode_text(bytes).value_or(""));
  if (!model)
    model.error().detail = fmt::format("Can't use {} as the classifier's model. {}", path, model.error().detail);
  return model;
}

}  // namespace

Classifier Classifier::shipped() {
  static const auto model = std::make_shared<const UrlModel>(UrlModel::parse(embedded::shipped_model).value());
  return Classifier(model);
}

std::string Classifier::usual_file(const std::string& data_folder) {
  return (std::filesystem::path(data_folder) / "classifier.model").string();
}

Result<Classifier> Classifier::open(const std::string& file, const std::string& data_folder) {
  const std::string path = file.empty() ? usual_file(data_folder) : file;
  if (std::error_code ignored; file.empty() && !std::filesystem::exists(path, ignored)) return shipped();
  return Classifier(std::make_shared<const UrlModel>(TRY(read_model_file(path))));
}

Rating Classifier::rate(const Url& url, Conduct conduct) const {
  const UrlSite site = UrlSite::of(url);
  if (site.kind == UrlSite::Kind::exempt) return {};
  const double suspicion = with_conduct(model_->suspicion(url, site, UrlFeatures::of(url, site)), conduct);
  Rating rating{.score = 1 / (1 + std::exp(-suspicion))};
  if (rating.score >= Rating::flag_score) rating.level = Rating::Level::flag;
  if (rating.score >= Rating::hold_score) rating.level = Rating::Level::hold;
  return rating;
}

std::vector<Classifier::Reason> Classifier::explain(const Url& url, Conduct conduct) const {
  constexpr std::size_t most_from_text = 4;
  if (rate(url, conduct).level == Rating::Level::allow) return {};
  const UrlSite site = UrlSite::of(url);
  const UrlFeatures features = UrlFeatures::of(url, site);

  std::vector<Cause> causes;
  if (site.kind == UrlSite::Kind::shortener) {
    causes.push_back({.code = "other_shortener", .weight = UrlModel::hold_suspicion});
  } else if (site.kind != UrlSite::Kind::known) {
    causes = causes_in_text(*model_, features);
    std::ranges::stable_sort(causes, std::greater(), &Cause::weight);
    causes.resize(std::min(causes.size(), most_from_text));
  }
  if (const float correction = model_->correction(url, site, features); correction > 0.25F) {
    causes.push_back({.code = "like_reviewed", .weight = correction});
  }
  if (conduct.burst) causes.push_back({.code = "burst", .weight = of_burst});
  if (conduct.new_domain) causes.push_back({.code = "new_domain", .weight = of_new_domain});
  if (conduct.chains) causes.push_back({.code = "shortener_chains", .weight = of_chains});
  if (causes.empty()) causes.push_back({.code = "shape_like_phishing"});

  std::ranges::stable_sort(causes, std::greater(), &Cause::weight);
  std::vector<Reason> found;
  found.reserve(causes.size());
  for (const Cause& cause : causes) found.push_back(*std::ranges::find(reasons, cause.code, &Reason::code));
  return found;
}

std::span<const Classifier::Reason> Classifier::known_reasons() { return reasons; }

}  // namespace atajo
