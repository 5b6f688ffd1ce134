// Writes the styles and the logo of the visitor's pages as a C++ header: node look.js WEB_SOURCE_FOLDER OUTPUT
//
// A style holds only the dashboard's tokens that it uses. Their light-dark() becomes a media query, because a visitor
// may come with any browser, however old.
const crypto = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");

const [web, output] = process.argv.slice(2);
const read = (...parts) => fs.readFileSync(path.join(...parts), "utf8");

const minified = (css) =>
  css
    .replace(/\/\*.*?\*\//gs, "")
    .replace(/\s+/g, " ")
    .replace(/ ?([{};,>/]) ?/g, "$1")
    .replace(/: /g, ":")
    .replace(/;}/g, "}")
    .replace(/\b0\./g, ".")
    .trim();

const declared = minified(read(web, "styles", "tokens.css")).matchAll(/(--[\w-]+):([^;}]+)/g);
const tokens = new Map([...declared].map(([, name, value]) => [name, value]));

function style(...files) {
  const themed = new Map();
  const rules = minified(files.map((file) => read(__dirname, file)).join("")).replace(
    /var\((--[\w-]+)\)/g,
    (use, name) => {
      const value = tokens.get(name);
      if (value === undefined) throw new Error(`${name} is not in tokens.css.`);
      if (!value.includes("light-dark(")) return value;
      themed.set(name, value);
      return use;
    },
  );
  const theme = (side) =>
    [...themed].map(([name, value]) => `${name}:${value.replace(/light-dark\((#\w+),(#\w+)\)/g, side)}`).join(";");
  const css = `:root{color-scheme:light dark;${theme("$1")}}@media(prefers-color-scheme:dark){:root{${theme("$2")}}}${rules}`;
  if (/light-dark\(|var\(/.test(theme("$1"))) throw new Error("A token's colours must be written in hexadecimal.");
  return `{.css = R"look(${css})look", .hash = "sha256-${crypto.createHash("sha256").update(css).digest("base64")}"}`;
}

const logo = read(web, "logo.svg")
  .trim()
  .replace(/ xmlns="[^"]*"/, ' aria-hidden="true"')
  .replace(/<title>.*<\/title>/, "");

fs.mkdirSync(path.dirname(output), { recursive: true });
fs.writeFileSync(
  output,
  `#pragma once
#include <string_view>
namespace atajo::embedded {
struct Style { std::string_view css, hash; };
inline constexpr Style notice_style${style("notice.css")};
inline constexpr Style controls_style${style("notice.css", "controls.css")};
inline constexpr std::string_view logo = R"look(${logo})look";
}
`,
);
