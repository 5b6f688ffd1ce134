#include "abuse/classifier/site.h"

#include <libpsl.h>

#include <algorithm>
#include <array>
#include <string>

#include "abuse/classifier/lexicon.h"

namespace atajo {
namespace {

/// The last `count` labels, or all if there are fewer.
std::string_view last_labels(std::string_view name, int count) {
  std::size_t start = name.size();
  for (; count > 0; --count) {
    start = start == 0 ? std::string_view::npos : name.rfind('.', start - 1);
    if (start == std::string_view::npos) return name;
  }
  return name.substr(start + 1);
}

bool is_reserved(std::string_view name) {
  constexpr std::array<std::string_view, 6> reserved{"example",     "invalid",     "test",
                                                     "example.com", "example.net", "example.org"};
  return std::ranges::count(reserved, last_labels(name, 1)) + std::ranges::count(reserved, last_labels(name, 2)) > 0;
}

bool is_suffix(std::string_view name, int type) {
  return psl_is_public_suffix2(psl_builtin(), std::string(name).c_str(), type | PSL_TYPE_NO_STAR_RULE) != 0;
}

}  // namespace

UrlSite UrlSite::of(const Url& url) {
  if (!url.host || url.host->is_private() || is_reserved(url.host->name())) return {};
  // DNS allows no longer name, and the end is what says whose it is.
  constexpr std::size_t longest_name = 253;
  std::string_view name = url.host->name();
  name.remove_prefix(name.size() - std::min(name.size(), longest_name));
  if (url.host->address) return {.kind = Kind::address, .registered = name, .domain = name};
  if (name.starts_with("www.") && name.substr(4).contains('.')) name.remove_prefix(4);

  // A name that is itself a suffix, such as gov.uk, is taken as a domain.
  const auto has_more_than = [&](int count) { return last_labels(name, count).size() < name.size(); };
  int labels = 1;
  while (has_more_than(labels + 1) && is_suffix(last_labels(name, labels + 1), PSL_TYPE_ICANN)) ++labels;
  UrlSite site{
      .kind = Kind::ordinary, .registered = last_labels(name, labels + 1), .suffix = last_labels(name, labels)};

  using lexicon::Domain;
  const Domain listed = lexicon::find_domain(site.registered);
  const Domain exact = lexicon::find_domain(name);
  site.shared =
      exact == Domain::shortener || exact == Domain::open || exact == Domain::known || listed == Domain::known;
  if (exact == Domain::shortener && url.path != "/") {
    site.kind = Kind::shortener;
  } else if (exact == Domain::open) {
    site.kind = Kind::hosting;
  } else if (site.shared) {
    site.kind = Kind::known;
  } else if ((listed == Domain::hosting || listed == Domain::publishing) && name != site.registered) {
    site.kind = listed == Domain::hosting ? Kind::hosting : Kind::publishing;
    ++labels;
  } else {
    constexpr int deepest_suffix = 5;
    for (int count = deepest_suffix; count > labels; --count) {
      if (!has_more_than(count) || !is_suffix(last_labels(name, count), PSL_TYPE_PRIVATE)) continue;
      site.kind = Kind::hosting;
      labels = count;
    }
  }
  site.domain = last_labels(name, labels + 1);
  site.chosen = name.substr(0, name.size() - std::min(name.size(), last_labels(name, labels).size() + 1));
  return site;
}

}  // namespace atajo
