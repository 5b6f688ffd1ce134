#include "abuse/classifier/features.h"

#include <algorithm>
#include <initializer_list>
#include <string>

#include "abuse/classifier/lexicon.h"
#include "base/text.h"

namespace atajo {
namespace {

constexpr std::size_t path_read = 192;
constexpr std::size_t query_read = 128;

using Choices = std::initializer_list<std::string_view>;

template <typename Number>
std::uint8_t capped(Number number) {
  return static_cast<std::uint8_t>(std::min<std::size_t>(static_cast<std::size_t>(number), 255));
}

bool is_any(std::string_view text, Choices choices) { return std::ranges::count(choices, text) > 0; }

bool has_any(std::string_view text, Choices choices) {
  return std::ranges::any_of(choices, [&](std::string_view choice) { return text.contains(choice); });
}

UrlFeatures::Grams grams_of(std::string_view text, std::size_t shortest) {
  constexpr std::size_t longest = 5;
  UrlFeatures::Grams grams;
  if (text.empty()) return grams;
  grams.reserve((text.size() + 2) * (longest - shortest + 1));
  std::uint64_t window = '^';
  for (std::size_t at = 0; at <= text.size(); ++at) {
    const char c = at < text.size() ? text[at] : '$';
    // Which digit it is belongs to one campaign, and that it is a digit to many.
    window = (window << 8) | static_cast<unsigned char>(is_digit(c) ? '0' : c);
    for (std::size_t size = shortest; size <= std::min(longest, at + 2); ++size) {
      const std::uint64_t gram = window & ((std::uint64_t{1} << (8 * size)) - 1);
      grams.push_back(static_cast<std::uint16_t>((gram * 0x9E3779B97F4A7C15) >> 48));
    }
  }
  return grams;
}

UrlFeatures::Grams triples_of(std::string_view text) {
  constexpr std::size_t alphabet = UrlFeatures::alphabet;
  UrlFeatures::Grams triples;
  triples.reserve(text.size() + 1);
  std::size_t before = 0;
  for (std::size_t at = 0; at <= text.size(); ++at) {
    const std::size_t letter = at < text.size() && is_letter(text[at]) ? static_cast<std::size_t>(text[at] & 31) : 0;
    const std::size_t triple = (before * alphabet) + letter;
    if (triple != 0) triples.push_back(static_cast<std::uint16_t>(triple));
    before = letter == 0 ? 0 : triple % (alphabet * alphabet);
  }
  return triples;
}

/// How a text's runs of letters and digits look.
struct Texture {
  explicit Texture(std::string_view text) {
    std::size_t token = 0;
    std::size_t run = 0;
    std::size_t switches = 0;
    char previous = ' ';
    for (const char c : text) {
      const bool inside = is_letter(c) || is_digit(c);
      const bool capital_after_small = c >= 'A' && c <= 'Z' && previous >= 'a';
      if (!inside) switches = 0;
      if (inside && token > 0 && (is_digit(c) != is_digit(previous) || capital_after_small)) ++switches;
      constexpr std::uint32_t vowels = 0x2208222;  // A bit for each of a, e, i, o, u and y.
      constexpr std::uint32_t rare = 0x5420400;    // j, q, v, x and z.
      const std::uint32_t letter = is_letter(c) ? 1U << (c & 31) : 0;
      token = inside ? token + 1 : 0;
      run = (letter & ~vowels) != 0 ? run + 1 : 0;
      digits += is_digit(c) ? 1U : 0U;
      letters += letter != 0 ? 1U : 0U;
      consonants += run > 0 ? 1U : 0U;
      rare_letters += (letter & rare) != 0 ? 1U : 0U;
      longest_token = std::max(longest_token, token);
      consonant_run = std::max(consonant_run, run);
      most_switches = std::max(most_switches, switches);
      previous = c;
    }
  }

  std::size_t digits = 0;
  std::size_t letters = 0;
  std::size_t consonants = 0;
  std::size_t rare_letters = 0;
  std::size_t longest_token = 0;
  std::size_t consonant_run = 0;
  std::size_t most_switches = 0;  ///< Between letters and digits, or to a capital, within one token.
};

void measure_suffix(const UrlSite& site, UrlFeatures& features) {
  const std::string_view top = site.suffix.substr(site.suffix.rfind('.') + 1);
  const std::string_view first = site.suffix.substr(0, site.suffix.find('.'));
  // Only the class counts. Training data has too few benign sites of most countries to judge each country's domain.
  if (site.kind == UrlSite::Kind::hosting) {
    features[Trait::hosting] = 1;
  } else if (site.kind == UrlSite::Kind::publishing) {
    features[Trait::publishing] = 1;
  } else if (is_any(first, {"gov", "edu", "mil", "int"}) ||
             (first != top && is_any(first, {"ac", "go", "gob", "gouv"}))) {
    features[Trait::official_suffix] = 1;
  } else if (lexicon::find_domain(top) == lexicon::Domain::abused) {
    features[Trait::abused_suffix] = 1;
  } else if (lexicon::find_domain(top) == lexicon::Domain::cheap) {
    features[Trait::cheap_suffix] = 1;
  } else if (first == "org") {
    features[Trait::org_suffix] = 1;
  } else if (top.size() == 2 || top.starts_with("xn--")) {
    features[Trait::country_suffix] = 1;
  } else if (!is_any(top, {"com", "net"})) {
    features[Trait::new_suffix] = 1;
  }
}

/// Whether the labels spell out a second host, as in bank.com-help.top.
bool has_suffix_inside(std::string_view chosen) {
  std::string words = std::string(chosen) + '.';
  std::ranges::replace(words, '-', '.');
  return has_any(words, {".com.", ".gov.", ".co.uk.", ".co.jp.", ".www."}) || words.starts_with("com.") ||
         words.starts_with("gov.") || words.starts_with("http") || chosen.starts_with("www-");
}

void measure_name(const UrlSite& site, UrlFeatures& features) {
  // Punycode looks random whatever it spells, so it is left out of everything that measures spelling.
  std::string name;
  for (const std::string_view label : split(site.chosen, '.')) {
    const bool encoded = label.starts_with("xn--");
    if (encoded) features[Trait::punycode] = 1;
    name.append(encoded ? label.substr(4, std::max<std::size_t>(label.rfind('-'), 4) - 4) : label) += '.';
  }
  name.pop_back();
  const std::size_t dot = name.rfind('.');
  const std::string_view owner = std::string_view(name).substr(dot + 1);
  const std::string_view subdomain = std::string_view(name).substr(0, dot == std::string::npos ? 0 : dot);

  const Texture texture(name);
  const Texture of_owner(owner);
  features[Trait::owner_size] = capped(owner.size());
  features[Trait::owner_digits] = capped(of_owner.digits);
  features[Trait::subdomains] = capped(std::ranges::count(name, '.'));
  features[Trait::subdomain_size] = capped(subdomain.size());
  features[Trait::subdomain_digits] = capped(texture.digits - of_owner.digits);
  features[Trait::hyphens] = capped(std::ranges::count(name, '-'));
  features[Trait::name_switches] = capped(texture.most_switches);
  features[Trait::consonant_run] = capped(texture.consonant_run);
  features[Trait::consonant_share] = capped(20 * of_owner.consonants / std::max<std::size_t>(of_owner.letters, 1));
  features[Trait::rare_letters] = capped(texture.rare_letters);
  features[Trait::suffix_in_name] = capped(has_suffix_inside(name));

  // A brand alone under an established suffix is most likely the brand's own domain there.
  const bool established = features[Trait::hosting] + features[Trait::abused_suffix] + features[Trait::cheap_suffix] +
                               features[Trait::new_suffix] ==
                           0;
  const bool own = site.kind == UrlSite::Kind::known || (established && lexicon::is_brand(owner));
  const lexicon::Mentions in_owner = lexicon::find_mentions(owner);
  const lexicon::Mentions in_subdomain = lexicon::find_mentions(subdomain);
  if (own) return;
  features[Trait::brand_in_owner] = capped(in_owner.brands);
  features[Trait::brand_in_subdomain] = capped(in_subdomain.brands);
  features[Trait::brand_imitated] = capped(std::ranges::any_of(split(name, '.'), lexicon::imitates_brand));
  features[Trait::name_lures] = capped(in_owner.lures + in_subdomain.lures);
  features.name = grams_of(name, 2);
  features.name_letters = triples_of(name);
}

/// Leaves out what analytics and share buttons add to any link, which is long and random and says nothing.
void append_query(std::string_view query_and_fragment, std::string& text) {
  const std::size_t end = text.size() + query_read;
  for (std::string_view rest = query_and_fragment.substr(0, 8 * query_read); rest.size() > 1 && text.size() < end;) {
    const std::string_view parameter = rest.substr(0, rest.find_first_of("&#", 1));
    rest.remove_prefix(parameter.size());
    const std::string_view name = parameter.substr(1, parameter.find('=') - 1);
    if (name.starts_with("utm_") || name.starts_with("mc_") || name.starts_with(":~:") || name.ends_with("clid") ||
        is_any(name, {"_ga", "_gl", "gbraid", "igsh", "igshid", "ref", "si", "spm", "srsltid", "usp", "wbraid"})) {
      continue;
    }
    percent_decode(parameter.substr(0, end - text.size()), text);
  }
}

void measure_path(const Url& url, UrlFeatures& features) {
  std::string_view path = std::string_view(url.path).substr(0, path_read);
  while (path.ends_with('/')) path.remove_suffix(1);
  std::string text = percent_decoded(path);
  const std::size_t path_size = text.size();
  append_query(url.query_and_fragment, text);
  const Texture texture(text);
  text = ascii_lower(text);
  path = std::string_view(text).substr(0, path_size);
  const std::string_view extension = path.substr(path.rfind('.') + 1);

  const lexicon::Mentions mentions = lexicon::find_mentions(text);
  features[Trait::path_size] = capped(path_size);
  features[Trait::depth] = capped(std::ranges::count(path, '/'));
  features[Trait::query_size] = capped(text.size() - path_size);
  features[Trait::path_digits] = capped(texture.digits);
  features[Trait::path_switches] = capped(texture.most_switches);
  features[Trait::longest_token] = capped(texture.longest_token);
  features[Trait::path_words] = capped(std::ranges::count(path, '-') + std::ranges::count(path, '_'));
  features[Trait::script] = capped(extension == "php");
  features[Trait::document] = capped(is_any(
      extension, {"pdf", "txt", "png", "jpg", "jpeg", "gif", "svg", "md", "xml", "mp3", "mp4", "ppt", "pptx", "epub"}));
  features[Trait::site_internals] =
      capped(features[Trait::document] == 0 && has_any(path, {"/wp-", "/.", "/includes/", "/plugins/", "/themes/",
                                                              "/css/", "/js/", "/vendor/", "/tmp/"}));
  features[Trait::brand_in_path] = capped(mentions.brands);
  features[Trait::path_lures] = capped(mentions.lures);
  const std::size_t at = text.find('@');
  features[Trait::mail_address] =
      capped(at != std::string::npos && at > 0 && text[at - 1] != '/' && text.find('.', at) != std::string::npos);
  features[Trait::inner_url] = capped(has_any(text, {"http:", "https:", "www."}));
  features.path = grams_of(text, 3);
  features.path_letters = triples_of(text);
}

}  // namespace

UrlFeatures UrlFeatures::of(const Url& url, const UrlSite& site) {
  UrlFeatures features;
  features[Trait::port] = capped(url.port.has_value());
  if (site.kind == UrlSite::Kind::address) {
    features[Trait::address] = 1;
  } else {
    measure_suffix(site, features);
    measure_name(site, features);
  }
  measure_path(url, features);
  return features;
}

}  // namespace atajo
