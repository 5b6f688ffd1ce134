#include "visitors/patterns.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <re2/filtered_re2.h>
#include <re2/re2.h>

#include <algorithm>
#include <cassert>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/text.h"
#include "telemetry/log.h"
#include "visitors/clues.h"
#include "visitors/pattern_sets.h"

namespace atajo {
namespace {

// A caseless pattern in Perl's syntax, as isbot's need for looking behind.
class Pattern {
 public:
  explicit Pattern(std::string_view source) {
    int error = 0;
    PCRE2_SIZE offset = 0;
    code_.reset(
        pcre2_compile(bytes(source), source.size(), PCRE2_CASELESS | PCRE2_DOLLAR_ENDONLY, &error, &offset, nullptr));
    assert(code_ != nullptr);
    // Where there is no JIT, PCRE2 interprets the pattern.
    pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);
  }

  [[nodiscard]] bool found_in(std::string_view text) const {
    const std::unique_ptr<pcre2_match_data, Free> match(pcre2_match_data_create(1, nullptr));
    return pcre2_match(code_.get(), bytes(text), text.size(), 0, 0, match.get(), nullptr) >= 0;
  }

 private:
  struct Free {
    void operator()(pcre2_code* code) const { pcre2_code_free(code); }
    void operator()(pcre2_match_data* match) const { pcre2_match_data_free(match); }
  };

  static PCRE2_SPTR bytes(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

  std::unique_ptr<pcre2_code, Free> code_;
};

// One of uap-core's lists, in which the first pattern that matches names the family.
class Families {
 public:
  explicit Families(std::span<const embedded::UapRule> rules) {
    RE2::Options options(RE2::Latin1);
    // Each of some hundreds of patterns may cache this much, and strangers choose what they are run on.
    options.set_max_mem(256 << 10);
    // RE2 would print a line each time that a full cache makes it match more slowly.
    options.set_log_errors(false);
    for (const embedded::UapRule& rule : rules) {
      int id = 0;
      const RE2::ErrorCode status = filter_.Add({rule.pattern.data(), rule.pattern.size()}, options, &id);
      // The list is the build machine's, and may be newer than any that we have tried.
      if (status == RE2::NoError) {
        families_.push_back(rule.family);
      } else {
        log::warning("Leaving out uap-core's pattern {}, which RE2 can't compile.", quote(rule.pattern));
      }
    }
    filter_.Compile(&atoms_);
  }

  [[nodiscard]] std::string find(std::string_view user_agent) const {
    const std::string lower = ascii_lower(user_agent);
    std::vector<int> present;
    for (std::size_t i = 0; i < atoms_.size(); ++i) {
      if (lower.contains(atoms_[i])) present.push_back(static_cast<int>(i));
    }
    const re2::StringPiece text(user_agent.data(), user_agent.size());
    const int id = filter_.FirstMatch(text, present);
    if (id < 0) return {};

    std::string family(families_[static_cast<std::size_t>(id)]);
    if (const std::size_t slot = family.find("$1"); slot != std::string::npos) {
      std::string captured;
      RE2::PartialMatch(text, filter_.GetRE2(id), &captured);
      family.replace(slot, 2, captured);
    }
    return family;
  }

 private:
  static constexpr int shortest_atom = 3;

  re2::FilteredRE2 filter_{shortest_atom};
  std::vector<std::string> atoms_;
  std::vector<std::string_view> families_;
};

bool is_bot(std::string_view user_agent, const Clues& clues) {
  if (clues.bot) return true;
  // Televisions and apps append firmware names and settings, in which isbot's short words turn up by chance.
  if (clues.in_app || (clues.says_tv && !clues.browser.empty())) return false;

  // So they do in a phone's name, and in these browsers'.
  std::string text(user_agent);
  if (!clues.model.empty()) {
    text.replace(static_cast<std::size_t>(clues.model.data() - user_agent.data()), clues.model.size(), "K");
  }
  static const RE2 browsers("(?i)sogou(?:mse|mobilebrowser|search)|chromeframe|newsarticle", RE2::Latin1);
  RE2::GlobalReplace(&text, browsers, "K");

  static const Pattern isbot(embedded::isbot_pattern);
  return isbot.found_in(text);
}

// Android runs on anything, and the agent's "Mobile" often misleads. These are makers' product lines and habits of
// naming, never single models.
std::optional<Device> device_of_model(std::string_view model) {
  static const Pattern tv(R"((?<![a-z])(?:tv|[eoq]?led|[uf]hd|stb|box)(?![a-z])|tv\b|[a-z]{2}box|^AFT[a-z]|chromecast)"
                          R"(|(?:^|[ _])(?:24|32|40|43|50|55|65|75)[a-z]{1,4}-?\d)");
  static const Pattern computer(
      R"(chromebook|pixelbook|(?:elite|pro|zen|vivo|note|mate|mac)book|thinkpad [a-z]\d|thinkcentre|ideapad \d|laptop)"
      R"(|\b(?:aspire|travelmate|extensa|latitude|inspiron|vostro|optiplex|pavilion|presario|satellite|vaio|xps)\b)"
      R"(|\b(?:lifebook|spectre|compaq|alienware|swift sf|nuc\d|vmware|virtualbox)|\b(?:2.?in.?1|aio|all.in.one)\b)");
  static const Pattern tablet(
      R"(tab(?!le\b)|(?<!cool|key|ev)pad|\bMID(?![a-z])|\bTB-?[a-z]?\d|\b(?:SM-[TXP]|GT-P)\d|^KF[a-z]{2,6}$)"
      R"(|\bnexus (?:7|9|10)\b|^[a-z]{3,4}\d?-W\d\d|\biconia|\btransformer|\biplay|\bslate|kids)"
      R"(|\byoga|\bYT\d?-|\bPM[TP]\d{4}|^TZ\d|^(?:digma )?(?:plane|optima)[ _]\d|\b(?:9\.7|10\.[14])\b)"
      R"(|^(?:i?PA|OPD|RMP)2\d{3}|^SGP[T\d]|^LG-VK?[4-9]\d\d|^9\d{3}[a-z](?![a-z])|^[AB][13]-[78A]\d\d)"
      R"(|^BQ-(?:10|[78]0)\d\d[GL]|^(?:AG[SRM]|BAH|KOB)\d?K?-|\barchos (?:70|80|97|101)|\bTB-|\bMID[a-z]\d)");
  if (model.empty()) return std::nullopt;
  if (computer.found_in(model)) return Device::desktop;
  if (tablet.found_in(model)) return Device::tablet;
  if (tv.found_in(model)) return Device::tv;
  return std::nullopt;
}

}  // namespace

Agent read_with_patterns(std::string_view user_agent) {
  Clues clues(user_agent);
  if (is_bot(user_agent, clues)) return bot_agent;
  if (clues.browser_in_doubt) {
    static const Families browsers(embedded::uap_browsers);
    if (const auto name = browser_of_family(browsers.find(user_agent)); !name.empty()) clues.browser = name;
  }
  if (clues.os_in_doubt) {
    static const Families systems(embedded::uap_systems);
    if (const auto name = os_of_family(systems.find(user_agent)); !name.empty()) clues.os = name;
  }
  Agent agent = clues.agent();
  if (agent.device == Device::mobile || agent.device == Device::tablet) {
    agent.device = device_of_model(clues.model).value_or(agent.device);
  }
  return agent;
}

}  // namespace atajo
