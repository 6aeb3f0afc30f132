import { events, sleep } from "./api.js";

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
    const drop = () => attempt.abort();
    document.addEventListener("visibilitychange", drop, { signal: either });
    try {
      if (document.hidden) await new Promise((resolve) => (either.onabort = resolve));
      const feed = events("GET", route, { query: { after }, signal: either });
      for await (const { event, id, data } of feed) {
        if (event === "deleted") return onGone();
        [after, pause] = [id ?? after, 250];
        onLive(true);
        onEvent(data);
      }
    } catch (error) {
      if (error.status === 401 || error.status === 404) return onGone();
      if (!either.aborted) {
        onLive(false);
        pause = Math.min(pause * 2, 5000);
        await sleep(Math.max(pause, error.wait * 1000 || 0));
      }
    } finally {
      drop();
    }
  }
}
