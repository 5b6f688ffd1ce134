// What a reader wants to know of a schema: its type, limits and fields, and an example.

import { type Document, type Media, type Operation, type Parameter, resolve, type Schema } from "./document";

/** The schema with its reference followed and its `allOf` merged. */
export function flatten(document: Document, node: Schema): Schema {
  const { allOf = [], ...own } = resolve(document, node);
  if (allOf.length === 0) return own;
  const parts = [...allOf.map((part) => flatten(document, part)), own];
  return Object.assign({}, ...parts, {
    properties: Object.assign({}, ...parts.map(({ properties }) => properties)),
    required: parts.flatMap(({ required = [] }) => required),
  });
}

const alternatives = (schema: Schema) => schema.oneOf ?? schema.anyOf ?? [];
export const choicesOf = (schema: Schema) => schema.enum ?? ("const" in schema ? [schema.const] : []);

function typeOfValue(value: unknown): string {
  if (value === null) return "null";
  return Number.isInteger(value) ? "integer" : typeof value;
}

/** As a programmer would write it: `string[]`, `date-time | null`. */
export function typeName(document: Document, node: Schema): string {
  const schema = flatten(document, node);
  const named = [schema.type ?? []].flat().map((type) => {
    if (type === "array" && schema.items) return `${typeName(document, schema.items)}[]`;
    return type === "string" ? (schema.format ?? type) : type;
  });
  const implied = [
    ...choicesOf(schema).map(typeOfValue),
    ...alternatives(schema).map((one) => typeName(document, one)),
  ];
  return [...new Set(named.length > 0 ? named : implied)].join(" | ");
}

export type Property = { name: string; schema: Schema; required: boolean };

/** The fields of an object, of an array's items, or of any of the alternatives. */
export function propertiesOf(document: Document, node: Schema): Property[] {
  const schema = flatten(document, node);
  if (schema.items) return propertiesOf(document, schema.items);
  const own = Object.entries(schema.properties ?? {}).map(([name, property]) => ({
    name,
    schema: flatten(document, property),
    required: schema.required?.includes(name) ?? false,
  }));
  const possible = alternatives(schema).flatMap((one) => propertiesOf(document, one));
  return [...own, ...possible.map((property) => ({ ...property, required: false }))].filter(
    ({ name }, index, all) => all.findIndex((other) => other.name === name) === index,
  );
}

/** The schema's own example, or one made up. A request shows only the fields it needs, and a reply all of them. */
function exampleOf(document: Document, node: Schema, side: "request" | "reply"): unknown {
  const schema = flatten(document, node);
  const given = [...(schema.examples ?? []), ...("default" in schema ? [schema.default] : []), ...choicesOf(schema)];
  if (given.length > 0) return given[0];
  if (schema.items) return [exampleOf(document, schema.items, side)];
  const [alternative] = alternatives(schema);
  if (alternative && !schema.properties) return exampleOf(document, alternative, side);
  const types = [schema.type].flat();
  switch (side === "reply" && types.includes("null") ? "null" : types[0]) {
    case "string":
      return schema.format === "date-time" ? "2027-01-05T10:00:00Z" : "string";
    case "integer":
    case "number":
      return schema.minimum ?? 0;
    case "boolean":
      return false;
    case "null":
      return null;
    default: {
      const all = propertiesOf(document, schema);
      const needed = all.filter(({ required }) => required);
      const ofRequest = needed.length > 0 ? needed : all.slice(0, 1);
      const shown = side === "reply" ? all : ofRequest;
      return Object.fromEntries(shown.map(({ name, schema }) => [name, exampleOf(document, schema, side)]));
    }
  }
}

export function exampleIn(document: Document, media: Media, side: "request" | "reply"): unknown {
  const [named] = Object.values(media.examples ?? {});
  return media.example ?? named?.value ?? exampleOf(document, media.schema ?? {}, side);
}

const quoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;

function sampleOf(document: Document, { name, example, schema = {} }: Parameter): string {
  return encodeURIComponent(String(example ?? flatten(document, schema).examples?.[0] ?? name.toUpperCase()));
}

/** A command that runs as it is, once `ATAJO_KEY` is set. */
export function curlLine(document: Document, operation: Operation, origin: string): string {
  const { method, server = origin, parameters, request, key } = operation;
  const path = parameters
    .filter((parameter) => parameter.in === "path")
    .reduce((path, parameter) => path.replace(`{${parameter.name}}`, sampleOf(document, parameter)), operation.path);
  const query = parameters
    .filter((parameter) => parameter.in === "query" && parameter.required)
    .map((parameter) => `${parameter.name}=${sampleOf(document, parameter)}`)
    .join("&");
  const implied = request ? "POST" : "GET";
  const verb = method === implied ? "" : `-X ${method} `;
  const parts = [`curl ${verb}${quoted(server + path + (query && `?${query}`))}`];
  if (key !== "none") parts.push('-H "Authorization: Bearer $ATAJO_KEY"');

  const [type, media] = Object.entries(request?.content ?? {})[0] ?? [];
  const body = media && exampleIn(document, media, "request");
  if (type === "application/x-www-form-urlencoded") {
    parts.push(...Object.entries(body ?? {}).map((field) => `--data-urlencode ${quoted(field.join("="))}`));
  } else if (type) {
    // JSON Lines allow no line break inside a value.
    const text = JSON.stringify(body, null, type === "application/json" ? 2 : 0).replaceAll("\n", "\n  ");
    parts.push(`-H ${quoted(`Content-Type: ${type}`)}`, `-d ${quoted(text)}`);
  }
  return parts.join(" \\\n  ");
}
