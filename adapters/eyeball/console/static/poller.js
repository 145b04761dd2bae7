// Runs a load now and then again and again, one at a time, while the tab can be seen.

/** A server that is slow to answer is asked less often. */
const REST_FACTOR = 3;

export class Poller {
  hasLoaded = false;
  /** Of the latest load, if that failed. */
  error = null;
  loadedAt = null;
  #load;
  #intervalMs;
  #onResult;
  #timer;
  #isLoading = false;
  #isWantedAgain = false;
  #stopped = new AbortController();

  constructor(load, intervalMs, onResult) {
    this.#load = load;
    this.#intervalMs = intervalMs;
    this.#onResult = onResult;
    const { signal } = this.#stopped;
    document.addEventListener("visibilitychange", () => this.#ifVisible(), { signal });
    this.now();
  }

  async now() {
    clearTimeout(this.#timer);
    // The load that is under way may have begun before the change that the caller wants to see.
    this.#isWantedAgain = this.#isLoading;
    if (this.#isLoading) return;
    this.#isLoading = true;
    const began = performance.now();
    try {
      await this.#load();
      Object.assign(this, { hasLoaded: true, error: null, loadedAt: Date.now() });
    } catch (error) {
      this.error = error;
      if (error.status === undefined) reportError(error); // A fault of ours, not an answer.
    }
    this.#isLoading = false;
    if (this.#stopped.signal.aborted) return;
    this.#schedule(performance.now() - began);
    this.#onResult(this.error);
  }

  stop() {
    this.#stopped.abort();
    clearTimeout(this.#timer);
  }

  #schedule(tookMs) {
    if (this.error && !this.error.isTransient) return;
    const pause = this.#isWantedAgain ? 0 : Math.max(this.#intervalMs, REST_FACTOR * tookMs);
    const asked = (this.error?.retryAfterSeconds ?? 0) * 1000;
    this.#timer = setTimeout(() => this.#ifVisible(), Math.max(pause, asked));
  }

  #ifVisible() {
    if (!document.hidden) this.now();
  }
}
