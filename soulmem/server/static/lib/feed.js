import { events, request } from "./api.js";

/**
 * Follow a soul's feed until `signal` aborts, resuming where it dropped.
 * A hidden tab disconnects, because a browser allows only six connections to a server.
 */
export async function follow(route, signal, { onEvent, onLive, onGone }) {
  let after;
  let pause = 250;
  while (!signal.aborted) {
    const attempt = new AbortController();
    const either = AbortSignal.any([signal, attempt.signal]);
    document.addEventListener("visibilitychange", () => attempt.abort(), { signal: either });
    try {
      if (document.hidden) await new Promise((resolve) => (either.onabort = resolve));
      const response = await request("GET", route, { query: { after }, signal: either });
      onLive(true);
      pause = 250;
      for await (const { event, id, data } of events(response)) {
        if (event === "deleted") return onGone();
        after = id ?? after;
        onEvent(data);
      }
    } catch (error) {
      if (error.status === 401 || error.status === 404) return onGone();
      if (!either.aborted) {
        onLive(false);
        await new Promise((resolve) => setTimeout(resolve, (pause = Math.min(pause * 2, 5000))));
      }
    } finally {
      attempt.abort();
    }
  }
}
