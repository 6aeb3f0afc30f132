// The HTTP API. Paths are relative, so the page works wherever the application is mounted.

const TOKEN = `soulmem token ${location.pathname}`;

export class ApiError extends Error {
  constructor({ message, code }, status = 0) {
    super(message);
    Object.assign(this, { code, status });
  }
}

const offline = () => new ApiError({ code: "offline", message: "The server cannot be reached." });

/** Keep a token for this tab only, or with null, forget it. */
export function setToken(token) {
  if (token) sessionStorage.setItem(TOKEN, token);
  else sessionStorage.removeItem(TOKEN);
}

/** A template tag that escapes what is put in a path. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export async function request(method, route, { query = {}, body, signal } = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  const search = new URLSearchParams(given.flatMap(([k, v]) => [v].flat().map((one) => [k, one])));
  const token = sessionStorage.getItem(TOKEN);
  const headers = {
    ...(token && { Authorization: `Bearer ${token.replace(/[^!-~]/g, "?")}` }),
    ...(body && { "Content-Type": "application/json" }),
  };
  const options = { method, headers, signal, body: body && JSON.stringify(body) };
  const response = await fetch(search.size ? `${route}?${search}` : route, options).catch(() => {
    throw offline();
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new ApiError(
    error ?? { message: `The server answered ${response.status}.` },
    response.status,
  );
}

export const get = async (route, query) => (await request("GET", route, { query })).json();
export const post = async (route, body) => (await request("POST", route, { body })).json();
export const put = async (route, body) => (await request("PUT", route, { body })).json();

/** Yield a response's server-sent events. `EventSource` can send neither a token nor a body. */
export async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  while (true) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) throw offline(); // Callers stop at the last event, so this end is unexpected.
    const frames = (rest + value).split("\n\n");
    rest = frames.pop();
    for (const frame of frames) {
      const fields = Object.fromEntries(frame.split("\n").map((line) => line.split(/: (.*)/s)));
      if (fields.data) yield { event: fields.event, id: fields.id, data: JSON.parse(fields.data) };
    }
  }
}
