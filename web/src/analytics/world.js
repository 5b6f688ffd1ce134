// Runs at build time: projects Natural Earth's countries into SVG paths, so the browser needs no map library.

import { createRequire } from "node:module";
import { geoArea, geoCentroid, geoNaturalEarth1, geoPath } from "d3-geo";
import { feature } from "topojson-client";

const require = createRequire(import.meta.url);
const isoCodes = new Map(require("i18n-iso-countries/codes.json").map(([letters, , number]) => [number, letters]));

// These have no ISO number. They take the code that address databases give their visitors.
const unnumbered = { Kosovo: "XK", "N. Cyprus": "CY", Somaliland: "SO" };
const width = 1600;

function countries(scale) {
  const atlas = require(`world-atlas/countries-${scale}.json`);
  return feature(atlas, atlas.objects.countries)
    .features.map((country) => ({ ...country, code: isoCodes.get(country.id) ?? unnumbered[country.properties.name] }))
    .filter(({ code }) => code && code !== "AQ");
}

/** Whole-number steps from each point to the next, which compress to a third of absolute positions. */
function outline(projection, country) {
  let path = "";
  let pen = [0, 0];
  const draw = (command) => (x, y) => {
    const point = [Math.round(x), Math.round(y)];
    if (command === "M") path += `M${point.join(" ")}l0 0`;
    else if (point.join() !== pen.join()) path += ` ${point[0] - pen[0]} ${point[1] - pen[1]}`;
    pen = point;
  };
  geoPath(projection, { moveTo: draw("M"), lineTo: draw("l"), closePath: () => (path += "z") })(country);
  return path.replaceAll(" -", "-");
}

/** A point on the largest island, since the centre of a scattered country may be in another ocean. */
function centre({ geometry }) {
  const islands = geometry.type === "Polygon" ? [geometry.coordinates] : geometry.coordinates;
  const polygons = islands.map((coordinates) => ({ type: "Polygon", coordinates }));
  return geoCentroid(polygons.sort((a, b) => geoArea(b) - geoArea(a))[0]);
}

/** `shapes` are paths by country code; `dots` are the positions of countries too small to have one. */
function world() {
  const large = countries("110m");
  const small = countries("50m").filter(({ code }) => !large.some((country) => country.code === code));
  const land = { type: "FeatureCollection", features: [...large, ...small] };
  // Turned so that the edge falls in the Bering Strait and cuts no country.
  const projection = geoNaturalEarth1().rotate([-11, 0]).fitWidth(width, land);

  const shapes = {};
  for (const country of large) shapes[country.code] = (shapes[country.code] ?? "") + outline(projection, country);
  const dots = Object.fromEntries(small.map((country) => [country.code, projection(centre(country)).map(Math.round)]));
  return { width, height: Math.ceil(geoPath(projection).bounds(land)[1][1]), shapes, dots };
}

/** For esbuild: the module "atajo:world". It stands in for the atlas's file, so the atlas's licence goes with it. */
export const worldMap = {
  name: "world",
  setup(build) {
    build.onResolve({ filter: /^atajo:world$/ }, () => ({ path: require.resolve("world-atlas/countries-110m.json") }));
    build.onLoad({ filter: /countries-110m\.json$/ }, () => ({
      contents: `export default ${JSON.stringify(world())}`,
    }));
  },
};
