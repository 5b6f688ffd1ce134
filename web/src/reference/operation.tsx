import { root } from "../lib/router";
import { Badge, Icon, useTitle } from "../ui";
import { type Body, type Document, type Header, type Operation, resolve } from "./document";
import { t } from "./messages";
import { Fields, Inline, Method, Prose, Sample } from "./parts";
import { curlLine, exampleIn, flatten, type Property, propertiesOf } from "./schemas";

type Props = { document: Document; operation: Operation };

/** A parameter or a header, as a field. */
function asProperty(
  document: Document,
  name: string,
  { schema = {}, description }: Header,
  required = false,
): Property {
  const flat = flatten(document, schema);
  return { name, required, schema: { ...flat, description: description ?? flat.description } };
}

const fieldsOf = (document: Document, { content = {} }: Body) =>
  propertiesOf(document, Object.values(content)[0]?.schema ?? {});

function MediaTypes({ body }: { body: Body }) {
  return <span class="ref-media mono">{Object.keys(body.content ?? {}).join(", ")}</span>;
}

function Reply({ document, status, body }: { document: Document; status: string; body: Body }) {
  const headers = Object.entries(body.headers ?? {}).map(([name, header]) =>
    asProperty(document, name, resolve(document, header)),
  );
  const refusal = status >= "400";
  // Every refusal has the same fields, which the overview gives once.
  const fields = refusal ? [] : fieldsOf(document, body).map((field) => ({ ...field, required: false }));
  const failed = status >= "500" ? "danger" : "warning";
  return (
    <li>
      <Badge tone={refusal ? failed : "success"}>{status}</Badge>
      <div>
        <Prose text={body.description} />
        {[[t.body, fields] as const, [t.places.header, headers] as const].map(
          ([title, properties]) =>
            properties.length > 0 && (
              <details key={title} class="ref-inner">
                <summary>
                  <Icon name="chevronRight" />
                  {title} · {t.fields(properties.length)}
                </summary>
                <Fields document={document} properties={properties} />
              </details>
            ),
        )}
      </div>
    </li>
  );
}

export function RequestSample({ document, operation }: Props) {
  return (
    <Sample title={t.request} copyLabel={t.copyRequest} code={curlLine(document, operation, root.href.slice(0, -1))} />
  );
}

function ReplySample({ document, operation }: Props) {
  const [status, body] = operation.responses[0] ?? [];
  const json = body?.content?.["application/json"];
  const code = json && JSON.stringify(exampleIn(document, json, "reply"), null, 2);
  return code && code !== "{}" ? (
    <Sample title={`${t.example} · ${status}`} copyLabel={t.copyReply} code={code} />
  ) : null;
}

export function OperationPage({ document, operation }: Props) {
  const { method, path, server, summary, description, key, scopes, parameters, request, responses } = operation;
  useTitle(`${method} ${path}`);
  return (
    <article class="ref-operation">
      <div class="stack ref-head">
        <h1 lang="en">
          <Inline text={summary} />
        </h1>
        <p class="ref-endpoint">
          <Method method={method} />
          <code>
            {server}
            {path}
          </code>
        </p>
        <p class="row">
          <Badge>
            <Icon name={key === "needed" ? "lock" : "globe"} />
            {t.key[key]}
          </Badge>
          {scopes.map((scope) => (
            <Badge key={scope} tone="accent">
              {t.scope}: {scope}
            </Badge>
          ))}
        </p>
        <Prose text={description} />
      </div>
      <div class="stack ref-samples">
        <RequestSample document={document} operation={operation} />
        <ReplySample document={document} operation={operation} />
      </div>
      <div class="ref-details">
        {Object.entries(t.places).map(([place, title]) => {
          const properties = parameters
            .filter((one) => one.in === place)
            .map((one) => asProperty(document, one.name, one, one.required));
          return (
            properties.length > 0 && (
              <section key={place}>
                <h2>{title}</h2>
                <Fields document={document} properties={properties} />
              </section>
            )
          );
        })}
        {request && (
          <section>
            <h2>
              {t.body} <MediaTypes body={request} />
            </h2>
            <Prose text={request.description} />
            <Fields document={document} properties={fieldsOf(document, request)} />
          </section>
        )}
        <section>
          <h2>{t.replies}</h2>
          <ul class="ref-replies">
            {responses.map(([status, body]) => (
              <Reply key={status} document={document} status={status} body={body} />
            ))}
          </ul>
        </section>
      </div>
    </article>
  );
}
