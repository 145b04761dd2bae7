// The screen that lists webhook endpoints, with their health.

import { get, getIfThere, route } from "./api.js";
import { h } from "./dom.js";
import { number, relativeTime } from "./format.js";
import { changed, href } from "./router.js";
import { SteadyList } from "./steady-list.js";
import { line } from "./text.js";
import { badge, empty, heading, table } from "./widgets.js";

const PAGE_SIZE = 10;
const HEALTH = {
  healthy: ["good", "Healthy"],
  failing: ["bad", "Failing"],
  inactive: ["neutral", "Inactive"],
  deleted: ["neutral", "Deleted"],
};
const COLUMNS = {
  Endpoint: ({ endpointId, url }) =>
    h("a.row-link", { href: href(`webhooks/${endpointId}`) }, line(url)),
  Health: healthBadge,
  Backlog: ({ backlog }) => `${number(backlog)} waiting`,
  "Last error": ({ lastError }) => lastError && line(lastError),
  "Next attempt": ({ nextAttemptAt }) => nextAttemptAt && relativeTime(nextAttemptAt),
};

export function healthBadge({ status }) {
  return badge(...HEALTH[status]);
}

async function healthOf({ endpointId, url }) {
  const health = await getIfThere(route`webhooks/${endpointId}/health`);
  return health ?? { endpointId, url, status: "deleted", backlog: 0 };
}

export function webhooksScreen({ query }, app) {
  const list = new SteadyList((health) => health.endpointId);

  async function load() {
    const page = await get("webhooks", changed(query, { limit: PAGE_SIZE }));
    list.offer(await Promise.all(page.webhooks.map(healthOf)), page.nextCursor);
    const stale = list
      .without(list.items, page.webhooks)
      .filter((each) => each.status !== "deleted");
    list.update(await Promise.all(stale.map(healthOf)));
  }

  function rows() {
    if (list.items.length > 0)
      return table("endpoints", COLUMNS, list.items, (each) => each.endpointId);
    const how = ["To be told of each outcome, run ", h("code", "eyeball webhooks create URL"), "."];
    return empty("send", "No endpoints yet", how);
  }

  return {
    title: "Webhooks",
    load,
    head: () => heading("Webhooks", "Where Eyeball sends events, and whether they arrive."),
    body: () => [
      list.newsButton(app.reload),
      h("div.panel", rows()),
      list.pager("webhooks", query),
    ],
  };
}
