import { useState } from "preact/hooks";
import { format } from "../lib/i18n";
import { CopyButton, Icon } from "../ui";
import type { Document, Schema } from "./document";
import { t } from "./messages";
import { choicesOf, flatten, type Property, propertiesOf, typeName } from "./schemas";

/** Text in which `backticks` mark code, the only Markdown that the file uses besides paragraphs. */
export function Inline({ text }: { text: string }) {
  return <>{text.split("`").map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</>;
}

export function Prose({ text }: { text: string | undefined }) {
  if (!text) return null;
  return (
    <div class="ref-prose" lang="en">
      {text.split("\n\n").map((paragraph) => (
        <p key={paragraph}>
          <Inline text={paragraph} />
        </p>
      ))}
    </div>
  );
}

export const Method = ({ method }: { method: string }) => (
  <span class={`ref-method ${method.toLowerCase()}`}>{method}</span>
);

// A key with its colon; a string in either quotes; a number or a word of JSON; a flag of curl.
const token =
  /("(?:[^"\\]|\\.)*":)|("(?:[^"\\]|\\.)*"|'[^']*')|(-?\b\d[\d.]*\b|\b(?:true|false|null)\b)|( --?[a-zA-Z-]+)/g;
const tokenKinds = ["key", "string", "literal", "flag"];

function highlighted(code: string) {
  const groups = tokenKinds.length + 1;
  return code.split(token).map((part, index) =>
    part && index % groups ? (
      <span key={index} class={`ref-${tokenKinds[(index % groups) - 1]}`}>
        {part}
      </span>
    ) : (
      part
    ),
  );
}

export function Sample({ title, copyLabel, code }: { title: string; copyLabel: string; code: string }) {
  return (
    <figure class="ref-sample">
      <figcaption>
        {title}
        <CopyButton kind="quiet" size="small" label={copyLabel} text={code} />
      </figcaption>
      <pre>{highlighted(code)}</pre>
    </figure>
  );
}

function range(least: number | undefined, most: number | undefined): string[] {
  if (most === undefined) return least ? [`≥ ${format.number(least)}`] : [];
  return [least === undefined ? `≤ ${format.number(most)}` : `${format.number(least)} – ${format.number(most)}`];
}

function Limits({ document, schema }: { document: Document; schema: Schema }) {
  const choices = choicesOf(schema.items ? flatten(document, schema.items) : schema);
  const limits: [name: string, values: unknown[]][] = [
    [t.oneOf, choices.filter((choice) => choice !== null)],
    [t.default, "default" in schema ? [schema.default] : []],
    [t.value, range(schema.minimum, schema.maximum)],
    [t.length, range(schema.minLength, schema.maxLength)],
    [t.items, range(schema.minItems, schema.maxItems)],
    [t.pattern, schema.pattern ? [schema.pattern] : []],
  ];
  return (
    <p class="ref-limits">
      {limits
        .filter(([, values]) => values.length > 0)
        .map(([name, values]) => (
          <span key={name}>
            {name} {values.flatMap((value) => [<code key={value}>{String(value)}</code>, " "])}
          </span>
        ))}
    </p>
  );
}

function Field({ document, property: { name, schema, required } }: { document: Document; property: Property }) {
  // Inner fields are rendered only when asked for, since a schema may contain itself.
  const [open, setOpen] = useState(false);
  const inner = propertiesOf(document, schema);
  return (
    <li>
      <p class="ref-signature">
        <strong class="mono">{name}</strong> <span class="mono muted">{typeName(document, schema)}</span>{" "}
        {required && <span class="ref-required">{t.required}</span>}
      </p>
      <Prose text={schema.description} />
      <Limits document={document} schema={schema} />
      {inner.length > 0 && (
        <details class="ref-inner" onToggle={(event) => setOpen(event.currentTarget.open)}>
          <summary>
            <Icon name="chevronRight" />
            {t.fields(inner.length)}
          </summary>
          {open && <Fields document={document} properties={inner} />}
        </details>
      )}
    </li>
  );
}

export function Fields({ document, properties }: { document: Document; properties: Property[] }) {
  if (properties.length === 0) return null;
  return (
    <ul class="ref-fields">
      {properties.map((property) => (
        <Field key={property.name} document={document} property={property} />
      ))}
    </ul>
  );
}
