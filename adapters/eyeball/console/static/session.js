// The key, and who it belongs to. It is kept for this tab only.

/** What the API is mounted under. */
export const PREFIX = location.pathname.replace(/\/console\/?$/, "");
const STORED_AS = `eyeball.key:${PREFIX}`;

export const session = { key: storedKey(), caller: null };

export function setKey(key) {
  session.key = key;
  session.caller = null;
  try {
    if (key) sessionStorage.setItem(STORED_AS, key);
    else sessionStorage.removeItem(STORED_AS);
  } catch {
    // The browser blocks storage, so the key lasts until the page is loaded again.
  }
}

/** Moves a key out of the address, so that it is not bookmarked or shared with a link. */
export function takeKeyFromAddress() {
  // In a query, + stands for a space. In a key it is itself.
  const key = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("key");
  if (key === null || location.hash.startsWith("#/")) return;
  history.replaceState(null, "", "#/");
  setKey(key);
}

// These decide only what is shown. The server checks every request.
export const isOperator = () => session.caller.role === "operator";
export const mayAct = () => session.caller.role !== "viewer";
export const seesWholeProject = () => session.caller.userId === undefined;
export const seesWebhooks = () => mayAct() && seesWholeProject();

function storedKey() {
  try {
    return sessionStorage.getItem(STORED_AS);
  } catch {
    return null;
  }
}
