// Joins the parts in this folder into one OpenAPI file: node join.js [OUTPUT]
//
// An operation that has "x-scope" gets its `security` from it, and the refusals that the gateway can give before the
// route runs. The scope "any" is any account. With "x-strangers": true, the operation also works without one.
const fs = require("node:fs");
const path = require("node:path");

const first = ["common.json", "links.json", "analytics.json"];
const others = fs.readdirSync(__dirname).filter((name) => name.endsWith(".json") && !first.includes(name));

function merge(into, part, place) {
  for (const [name, value] of Object.entries(part)) {
    if (!(name in into)) into[name] = value;
    else if (place.length === 0 && Array.isArray(value)) into[name].push(...value);
    else if (place.length < 2 && typeof value === "object") merge(into[name], value, [...place, name]);
    else if (JSON.stringify(into[name]) !== JSON.stringify(value)) {
      throw new Error(`${[...place, name].join(" ")} is defined twice.`);
    }
  }
}

function secure(operation) {
  const scopes = operation["x-scope"] === "any" ? [] : [operation["x-scope"]];
  operation.security = [{ bearer: scopes }, { apiKey: scopes }, { session: scopes }];
  if (operation["x-strangers"]) operation.security.push({});
  const refusals = { 401: "Unauthenticated", 403: "Forbidden", 429: "Limited", 503: "Unavailable" };
  for (const [status, name] of Object.entries(refusals)) {
    operation.responses[status] ??= { $ref: `#/components/responses/${name}` };
  }
}

const document = {};
for (const name of [...first, ...others.sort()]) {
  merge(document, JSON.parse(fs.readFileSync(path.join(__dirname, name), "utf8")), []);
}
for (const operation of Object.values(document.paths).flatMap(Object.values)) {
  if (operation["x-scope"]) secure(operation);
}

const text = `${JSON.stringify(document)}\n`;
if (process.argv[2]) {
  fs.mkdirSync(path.dirname(process.argv[2]), { recursive: true });
  fs.writeFileSync(process.argv[2], text);
} else {
  process.stdout.write(text);
}
