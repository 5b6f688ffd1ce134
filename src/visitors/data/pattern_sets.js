// Writes isbot's and uap-core's patterns as a C++ header.
// Usage: NODE_PATH=NODE_MODULES node pattern_sets.js REGEXES_YAML HEADER
const fs = require("node:fs");
const { list } = require("isbot");
const yaml = require("yaml");

const [regexes, header] = process.argv.slice(2);
const uap = yaml.parse(fs.readFileSync(regexes, "utf8"));

const literal = (text) => `R"pattern(${text})pattern"`;

// uap-core writes .{0,200} to limit backtracking. RE2 never backtracks, and would unroll each one 200 times.
const unbounded = (regex) => regex.replaceAll(/\{([01]),\d{2,}\}/g, (_, least) => (least === "0" ? "*" : "+"));

const rules = (parsers, family) =>
  parsers.map((parser) => `{${literal(unbounded(parser.regex))}, ${literal(parser[family] ?? "$1")}},`).join("\n");

// In JavaScript a hyphen after \d or \w in a class is a plain one; PCRE2 refuses it as a range.
const isbot = list.join("|").replaceAll(/(\\[dsw])-/g, "$1\\-");

fs.writeFileSync(
  header,
  `#pragma once
#include <string_view>
namespace atajo::embedded {
struct UapRule { std::string_view pattern, family; };
inline constexpr std::string_view isbot_pattern = ${literal(isbot)};
inline constexpr UapRule uap_browsers[] = {\n${rules(uap.user_agent_parsers, "family_replacement")}\n};
inline constexpr UapRule uap_systems[] = {\n${rules(uap.os_parsers, "os_replacement")}\n};
}
`,
);
