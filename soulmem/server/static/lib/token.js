// Where the token is kept. The main token stays out of the address, in this tab's storage.
// A soul's token stays in the address, so that an end user can bookmark their link.
import { place, remember } from "./place.js";

const KEY = `soulmem token ${location.pathname}`;

export const isSoulToken = (token) => token?.startsWith("soul.") ?? false;

export const getToken = () => place().token ?? sessionStorage.getItem(KEY);

/** Keep a token, or with null, forget it. */
export function setToken(token) {
  remember({ token: isSoulToken(token) ? token : null });
  if (!token) sessionStorage.removeItem(KEY);
  else if (!isSoulToken(token)) sessionStorage.setItem(KEY, token);
}
