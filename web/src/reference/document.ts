// The part of OpenAPI 3.1 that the reference shows.

export type Reference = { $ref?: string };

export type Schema = Reference & {
  type?: string | string[];
  description?: string;
  format?: string;
  pattern?: string;
  enum?: unknown[];
  const?: unknown;
  default?: unknown;
  examples?: unknown[];
  minimum?: number;
  maximum?: number;
  minLength?: number;
  maxLength?: number;
  minItems?: number;
  maxItems?: number;
  items?: Schema;
  required?: string[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  allOf?: Schema[];
  oneOf?: Schema[];
  anyOf?: Schema[];
};

export type Media = { schema?: Schema; example?: unknown; examples?: Record<string, { value?: unknown }> };
export type Header = Reference & { description?: string; schema?: Schema };
export type Parameter = Header & { name: string; in: string; required?: boolean; example?: unknown };
export type Body = Reference & {
  description?: string;
  content?: Record<string, Media>;
  headers?: Record<string, Header>;
};
type Security = Record<string, string[]>[];

type OperationObject = {
  operationId: string;
  tags?: string[];
  summary?: string;
  description?: string;
  security?: Security;
  servers?: { url: string }[];
  parameters?: Parameter[];
  requestBody?: Body;
  responses?: Record<string, Body>;
};

type Method = "get" | "post" | "put" | "patch" | "delete";
type PathItem = Partial<Record<Method, OperationObject>> & Pick<OperationObject, "parameters" | "servers">;

export type Document = {
  info: { description?: string };
  security?: Security;
  tags?: { name: string }[];
  paths: Record<string, PathItem>;
  components?: { securitySchemes?: Record<string, { name?: string; in?: string; description?: string }> };
};

/** An operation with its references followed and what it inherits filled in. */
export type Operation = {
  id: string;
  method: string;
  path: string;
  /** Set where another listener than the public one serves it. */
  server: string | undefined;
  summary: string;
  description: string;
  key: "needed" | "optional" | "none";
  scopes: string[];
  parameters: Parameter[];
  request: Body | undefined;
  responses: [status: string, Body][];
};

export type Section = { name: string; operations: Operation[] };

/** Follows a `$ref`. What stands beside it, such as a description, wins over what it points to. */
export function resolve<T extends Reference>(document: Document, node: T): T {
  const { $ref, ...own } = node;
  if (!$ref) return node;
  const target = $ref
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"))
    .reduce<unknown>((parent, step) => (parent as Record<string, unknown>)[step], document);
  return { ...resolve(document, target as T), ...own };
}

function keyNeed(security: Security): Operation["key"] {
  const open = security.filter((way) => Object.keys(way).length === 0);
  if (open.length === security.length) return "none";
  return open.length > 0 ? "optional" : "needed";
}

function operationsOf(document: Document, tag: string): Operation[] {
  return Object.entries(document.paths).flatMap(([path, item]) =>
    Object.keys(item).flatMap((method) => {
      // Of a path's other members, such as its parameters, none has tags.
      const operation = item[method as Method];
      if (operation?.tags?.[0] !== tag) return [];
      const security = operation.security ?? document.security ?? [];
      return {
        id: operation.operationId,
        method: method.toUpperCase(),
        path,
        server: (operation.servers ?? item.servers)?.[0]?.url,
        summary: operation.summary ?? path,
        description: operation.description ?? "",
        key: keyNeed(security),
        scopes: [...new Set(security.flatMap((way) => Object.values(way).flat()))],
        parameters: [...(item.parameters ?? []), ...(operation.parameters ?? [])].map((one) => resolve(document, one)),
        request: operation.requestBody && resolve(document, operation.requestBody),
        responses: Object.entries(operation.responses ?? {}).map(([status, body]): [string, Body] => [
          status,
          resolve(document, body),
        ]),
      };
    }),
  );
}

export function sectionsOf(document: Document): Section[] {
  return (document.tags ?? []).map(({ name }) => ({
    name,
    operations: operationsOf(document, name),
  }));
}

/** The sections cut down to the operations in which every word occurs. */
export function search(sections: Section[], text: string): Section[] {
  const words = text.toLowerCase().split(/\s+/);
  const matches = ({ method, path, summary, description, scopes, parameters }: Operation) => {
    const names = parameters.map(({ name }) => name);
    const about = [method, path, summary, description, ...scopes, ...names].join(" ").toLowerCase();
    return words.every((word) => about.includes(word));
  };
  return sections
    .map((section) => ({ ...section, operations: section.operations.filter(matches) }))
    .filter(({ operations }) => operations.length > 0);
}
