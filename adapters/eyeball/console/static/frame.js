// What surrounds every screen: the menu, whose key it is, and whether the screen is up to date.

import { attentionHref, attentionTotal } from "./attention.js";
import { h } from "./dom.js";
import { dayAndTime, number } from "./format.js";
import { icon } from "./icons.js";
import { href } from "./router.js";
import { seesWebhooks, seesWholeProject, session } from "./session.js";
import { line } from "./text.js";

export const brand = () =>
  h("div.brand", h("img", { src: "console/logo.svg", alt: "" }), h("strong", "Eyeball"));

export function frame(section, content, poller, app) {
  const { project, role, name, userId } = session.caller;
  const skip = () => document.querySelector("h1").focus();
  return [
    h("button.skip", { type: "button", onclick: skip }, "Skip the menu"),
    h(
      "aside.sidebar",
      brand(),
      h("div.project", h("small", "Project"), line(project)),
      menu(section, app.stats),
      h(
        "div.account",
        h(
          "div.who",
          line(name ?? "Listed key"),
          h("small", line(userId ? `${role} for ${userId}` : role)),
        ),
        h("button.link", { type: "button", onclick: () => app.signOut() }, "Sign out"),
      ),
    ),
    h("main", content),
    h("div.stale", { role: "alert" }, poller.hasLoaded && poller.error && staleWarning(poller)),
  ];
}

function menu(current, stats) {
  const item = (section, picture, title, address = href(section), total = 0) =>
    h(
      "a",
      { key: section, href: address, "aria-current": section === current && "page" },
      icon(picture),
      h("span", title),
      total > 0 && h("span.count", { class: section }, total > 999 ? "999+" : number(total)),
    );
  return h(
    "nav.menu",
    { "aria-label": "Screens" },
    seesWholeProject() && item("overview", "chart", "Overview"),
    item(
      "attention",
      "tray",
      "Needs attention",
      attentionHref(stats),
      stats && attentionTotal(stats),
    ),
    item("executions", "list", "Executions"),
    seesWebhooks() &&
      item("webhooks", "send", "Webhooks", href("webhooks"), stats?.webhooks.length),
  );
}

function staleWarning({ error, loadedAt }) {
  const words = `${error.message} This screen is as it was on ${dayAndTime(loadedAt)}.`;
  return h("p", icon("alert"), h("span", words, error.isTransient && " Trying again."));
}
