// Loads a page of executions into a SteadyList, and refreshes rows that have left that page too.

import { get, getIfThere, route } from "./api.js";
import { changed } from "./router.js";
import { isSettled } from "./states.js";
import { SteadyList } from "./steady-list.js";

export class ExecutionList extends SteadyList {
  #query;

  constructor(query, pageSize) {
    super((execution) => execution.executionId);
    this.#query = changed(query, { limit: pageSize });
  }

  async load() {
    const page = await get("executions", this.#query);
    this.offer(page.executions, page.nextCursor);
    let stale = this.without(this.items, page.executions).filter((each) => !isSettled(each));
    if (stale.length > 1) {
      // Newer executions may have pushed them off the page, and then one request finds them all.
      const until = new Date(Date.parse(stale[0].createdAt) + 1).toISOString();
      const { executions } = await get("executions", changed(this.#query, { until }));
      this.update(executions);
      stale = this.without(stale, executions);
    }
    const ask = (each) => getIfThere(route`executions/${each.executionId}`);
    this.update((await Promise.all(stale.map(ask))).filter(Boolean));
  }
}
