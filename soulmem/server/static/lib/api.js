// The HTTP API. Paths are relative, so the page works wherever the application is mounted.
import { getToken } from "./token.js";

// The server sends a heartbeat on each stream every 10 seconds.
const MOST_SILENCE_MS = 16_000;

export class ApiError extends Error {
  /** `wait` is the number of seconds that the server asked for before the next try. */
  constructor({ message, code }, status = 0, wait = 0) {
    super(message);
    Object.assign(this, { code, status, wait });
  }
}

const offline = () => new ApiError({ code: "offline", message: "The server cannot be reached." });

/** A template tag that escapes what is put in a path. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** Send a request, whose `body` is JSON data or a file. A failure is thrown as an `ApiError`. */
export async function request(method, route, { query = {}, body, signal } = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  const search = new URLSearchParams(given.flatMap(([k, v]) => [v].flat().map((one) => [k, one])));
  const [token, isFile] = [getToken(), body instanceof Blob];
  const headers = {
    ...(token && { Authorization: `Bearer ${token.replace(/[^!-~]/g, "?")}` }),
    ...(body && { "Content-Type": isFile ? "application/octet-stream" : "application/json" }),
  };
  const options = { method, headers, signal, body: isFile ? body : JSON.stringify(body) };
  const response = await fetch(search.size ? `${route}?${search}` : route, options).catch(() => {
    throw offline();
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new ApiError(
    error ?? { message: `The server answered ${response.status}.` },
    response.status,
    Number(response.headers.get("Retry-After")) || 0,
  );
}

export const get = async (route, query) => (await request("GET", route, { query })).json();
export const post = async (route, body) => (await request("POST", route, { body })).json();
export const put = async (route, body) => (await request("PUT", route, { body })).json();

/**
 * Send a request and yield its server-sent events. `EventSource` can send no token and no body.
 * A stream that ends or falls silent throws, so stop reading at the last event that you expect.
 */
export async function* events(method, route, { signal, ...options }) {
  const own = new AbortController();
  async function heard(promise) {
    const timer = setTimeout(() => own.abort(), MOST_SILENCE_MS);
    return promise.finally(() => clearTimeout(timer));
  }
  try {
    const either = AbortSignal.any([signal, own.signal]);
    const response = await heard(request(method, route, { ...options, signal: either }));
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    while (true) {
      const { value, done } = await heard(reader.read()).catch(() => ({ done: true }));
      if (done) throw offline();
      const frames = (rest + value).split("\n\n");
      rest = frames.pop();
      for (const frame of frames) {
        const fields = Object.fromEntries(frame.split("\n").map((line) => line.split(/: (.*)/s)));
        if (fields.data) yield { ...fields, data: JSON.parse(fields.data) };
      }
    }
  } finally {
    own.abort();
  }
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
