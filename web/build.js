// Bundles the dashboard. `node build.js OUT.cpp` writes the source that embeds it (see src/api/assets.h), with a
// depfile beside it; `node build.js FOLDER` writes the plain files, to look at.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, extname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { build } from "esbuild";
import { worldMap } from "./src/analytics/world.js";

const here = dirname(fileURLToPath(import.meta.url));
const mediaTypes = {
  ".css": "text/css; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".svg": "image/svg+xml",
  ".txt": "text/plain; charset=utf-8",
  ".woff2": "font/woff2",
};

/** The licences of the packages whose code or data is in the bundle, which must travel with it. */
function licences(inputs) {
  const packages = new Set(inputs.flatMap((path) => path.match(/^node_modules\/((?:@[^/]+\/)?[^/]+)/)?.[1] ?? []));
  return [...packages]
    .sort()
    .map((name) => `${name}\n\n${readFileSync(join(here, "node_modules", name, "LICENSE"), "utf8")}`)
    .join("\n\n");
}

/** The page that starts the dashboard. The server replaces {root} with the way from the page up to the service. */
function page(outputs) {
  const named = (pattern) => Object.keys(outputs).find((path) => pattern.test(basename(path)));
  const url = (path) => `{root}-/assets/${basename(path)}`;
  const script = named(/^main-.*\.js$/);
  const preloads = outputs[script].imports
    .filter(({ kind }) => kind === "import-statement")
    .map(({ path }) => `<link rel="modulepreload" href="${url(path)}">`);
  return readFileSync(join(here, "src/index.html"), "utf8")
    .replace("{style}", url(outputs[script].cssBundle))
    .replace("{font}", url(named(/^geist-latin-wght/)))
    .replace("{script}", url(script))
    .replace("<!-- preloads -->", preloads.join(""));
}

function literal(bytes) {
  const special = /[^ -~]|["?\\]/g;
  const escaped = bytes.toString("latin1").replace(special, (c) => `\\${c.charCodeAt(0).toString(8).padStart(3, "0")}`);
  return `{"${escaped}", ${bytes.length}}`;
}

function source(html, assets) {
  const rows = assets.map(({ name, bytes }) => {
    const packed = name.endsWith(".woff2") ? [] : [gzipSync(bytes, { level: 9 }), brotliCompressSync(bytes)];
    const [gzip = Buffer.of(), brotli = Buffer.of()] = packed;
    return `{"${name}", "${mediaTypes[extname(name)]}",\n${[bytes, gzip, brotli].map(literal).join(",\n")}},\n`;
  });
  return `#include "api/assets.h"
namespace atajo::api {
static constexpr Asset all[] = {\n${rows.join("")}};
std::span<const Asset> dashboard_assets() { return all; }
std::string_view dashboard_page() { return ${literal(Buffer.from(html))}; }
}\n`;
}

const target = resolve(process.argv[2]);
const { outputFiles, metafile } = await build({
  absWorkingDir: here,
  entryPoints: ["src/main.tsx"],
  outdir: "assets",
  entryNames: "[name]-[hash]",
  chunkNames: "[name]-[hash]",
  assetNames: "[name]-[hash]",
  loader: { ".woff2": "file", ".svg": "file" },
  plugins: [worldMap],
  bundle: true,
  splitting: true,
  minify: true,
  charset: "utf8",
  format: "esm",
  target: ["chrome123", "firefox125", "safari17.5"],
  legalComments: "none",
  metafile: true,
  write: false,
});

const inputs = Object.keys(metafile.inputs).concat("src/analytics/world.js");
const html = page(metafile.outputs);
const assets = outputFiles
  .map(({ path, contents }) => ({ name: basename(path), bytes: Buffer.from(contents) }))
  // The first style sheet holds the rules of the lazy chunks too.
  .filter(({ name }) => !name.endsWith(".css") || name.startsWith("main-"));
assets.push({ name: "logo.svg", bytes: readFileSync(join(here, "src/logo.svg")) });
assets.push({ name: "licences.txt", bytes: Buffer.from(licences(inputs)) });

if (target.endsWith(".cpp")) {
  const read = [...inputs, "src/index.html", "src/logo.svg"].map((path) => join(here, path));
  const spelt = (path) => path.replace(/[ #]/g, "\\$&");
  mkdirSync(dirname(target), { recursive: true });
  writeFileSync(target, source(html, assets));
  writeFileSync(`${target}.d`, `${spelt(target)}: ${read.map(spelt).join(" ")}\n`);
} else {
  mkdirSync(target, { recursive: true });
  for (const { name, bytes } of [...assets, { name: "index.html", bytes: html }])
    writeFileSync(join(target, name), bytes);
}
