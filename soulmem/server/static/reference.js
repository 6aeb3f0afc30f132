// Shows openapi.json as a page.
import { get } from "./lib/api.js";
import { h } from "./lib/dom.js";
import "./lib/theme.js";
import { show } from "./lib/widgets.js";

show(document.querySelector("main"), async () => page(await get("openapi.json")));

function page({ info, paths, components }) {
  const resolve = (schema) =>
    schema.$ref ? components.schemas[schema.$ref.split("/").at(-1)] : schema;
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, rest]) => ({
      path,
      method: method.toUpperCase(),
      ...rest,
    })),
  );
  const groups = Map.groupBy(operations, (one) => one.tags[0]);
  return [
    h("h1", info.title),
    prose(info.description),
    h(
      ".actions",
      h("a", { href: "./" }, "Open the inspector"),
      h("a", { href: "openapi.json" }, "openapi.json"),
    ),
    [...groups].map(([name, group]) => [
      h("h2", name),
      h(
        ".operations",
        group.map((one) => operation(one, resolve)),
      ),
    ]),
    h("h2", "Errors"),
    fields(components.schemas.ErrorBody, resolve),
  ];
}

/** Render text, showing what is in `backticks` as code. */
const prose = (text = "") =>
  h(
    "p.muted",
    text.split("`").map((part, i) => (i % 2 ? h("code", part) : part)),
  );

function operation(
  { method, path, summary, description, parameters = [], requestBody, responses },
  resolve,
) {
  const body = requestBody?.content["application/json"]?.schema;
  const [status, answer] = Object.entries(responses)[0];
  const returned = answer.content?.["application/json"]?.schema;
  const parameter = (one) =>
    field(one.name, { ...one.schema, description: one.description }, resolve, one.required, one.in);
  return h(
    "details",
    h(
      "summary",
      h("span.tag", { "data-method": method }, method),
      h("code", path),
      h("span.muted", summary),
    ),
    h(
      ".stack",
      prose(description),
      parameters.length > 0 && [
        h("h3.label", "Parameters"),
        h("ul.fields", parameters.map(parameter)),
      ],
      body && [h("h3.label", "Body"), fields(body, resolve, true)],
      h("h3.label", `Response ${status}`),
      answer.description !== "Successful Response" && prose(answer.description),
      returned && fields(returned, resolve),
      h("h3.label", "Example"),
      h("pre", curl(method, path, parameters, body && objectIn(body, resolve))),
    ),
  );
}

/** Return the first object schema in a schema, looking inside unions and arrays. */
function objectIn(schema, resolve) {
  const { properties, items, anyOf } = (schema = resolve(schema));
  return properties
    ? schema
    : [items ?? anyOf ?? []]
        .flat()
        .map((one) => objectIn(one, resolve))
        .find(Boolean);
}

function fields(schema, resolve, input = false) {
  const { properties, required = [] } = objectIn(schema, resolve) ?? {};
  const row = ([name, one]) => field(name, one, resolve, input && required.includes(name));
  return properties && h("ul.fields", Object.entries(properties).map(row));
}

function field(name, schema, resolve, required, where) {
  const notes = [
    typeOf(schema, resolve),
    where && `in the ${where}`,
    schema.default && `default ${JSON.stringify(schema.default)}`,
  ];
  return h(
    "li",
    h(
      ".actions",
      h("code", name),
      h("span.meta", notes.filter(Boolean).join(" · ")),
      required && h("span.tag.warn", "required"),
    ),
    schema.description && prose(schema.description),
    fields(schema, resolve),
  );
}

function typeOf(schema, resolve) {
  const { anyOf, items, type = "any", format, enum: choices, const: only } = resolve(schema);
  if (anyOf) return anyOf.map((one) => typeOf(one, resolve)).join(" or ");
  if (choices || only) return (choices ?? [only]).map((one) => JSON.stringify(one)).join(" or ");
  return items ? `list of ${typeOf(items, resolve)}` : (format ?? type);
}

function curl(method, path, parameters, body) {
  const sample = ([name, { examples, type }]) =>
    examples || body.required?.includes(name)
      ? [[name, examples?.[0] ?? (type === "integer" ? 1 : name.toUpperCase())]]
      : [];
  const data =
    body && JSON.stringify(Object.fromEntries(Object.entries(body.properties).flatMap(sample)));
  const query = parameters
    .filter((one) => one.in === "query" && one.required)
    .map(({ name }) => `?${name}=tea`);
  const route = path
    .replace("{soul_id}", "sam")
    .replace(/{(\w+)}/g, (_, name) => name.toUpperCase());
  return [
    `curl ${method === "GET" ? "" : `-X ${method} `}'${new URL(`.${route}${query}`, location)}'`,
    '-H "Authorization: Bearer $SOULMEM_TOKEN"',
    ...(data ? [`--json '${data}'`] : []),
  ].join(" \\\n  ");
}
