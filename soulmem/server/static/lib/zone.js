export const ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** Call `send` with the browser's time zone, or with none if the server does not know its name. */
export const withZone = (send) =>
  send(ZONE).catch((error) => {
    if (error.status !== 400 || !error.message.includes(ZONE)) throw error;
    return send(undefined);
  });
