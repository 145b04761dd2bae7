// Requests to the public API.

import { PREFIX, session } from "./session.js";

const TIMEOUT_MS = 30_000;

class ApiError extends Error {
  /** `status` is 0 if no answer came. */
  constructor(status, message, retryAfterSeconds = 0) {
    super(message);
    Object.assign(this, { status, retryAfterSeconds });
  }

  get isTransient() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

/** Fills in a path, as in route`executions/${id}`, and escapes what goes into it. */
export const route = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export const get = async (path, query) => JSON.parse(await getText(path, query));

export function getText(path, query = {}) {
  const search = String(new URLSearchParams(query));
  return send("GET", search ? `${path}?${search}` : path);
}

/** Gives undefined for what has been deleted. */
export function getIfThere(path) {
  return get(path).catch((error) => {
    if (error.status !== 404) throw error;
  });
}

/** `body` is an object, or JSON text. */
export async function post(path, body = {}) {
  const answer = await send("POST", path, typeof body === "string" ? body : JSON.stringify(body));
  return answer ? JSON.parse(answer) : null;
}

async function send(method, path, body) {
  if (!/^[!-~]+$/.test(session.key ?? "")) throw new ApiError(401, "That is not a key.");
  const headers = { Authorization: `Bearer ${session.key}` };
  if (body) headers["Content-Type"] = "application/json";
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const url = `${location.origin}${PREFIX}/v1/${path}`;
  let response, text;
  try {
    response = await fetch(url, { method, headers, body, signal, cache: "no-store" });
    text = await response.text();
  } catch {
    throw new ApiError(0, "The server does not answer.");
  }
  if (response.ok) return text;
  const retryAfter = Number(response.headers.get("Retry-After")) || 0;
  throw new ApiError(response.status, refusalMessage(response, text), retryAfter);
}

function refusalMessage(response, text) {
  try {
    return JSON.parse(text).error.message;
  } catch {
    return `The server answered with status ${response.status}.`; // A proxy's page, say.
  }
}
