// Opens the screen that the address names, keeps it fresh, and draws it.
//
// A screen is { title, load, head, body }. `load` fetches, `head` can be drawn at any time, and
// `body` once a load has succeeded.

import { get } from "./api.js";
import { attentionScreen } from "./attention.js";
import { h, patch } from "./dom.js";
import { executionScreen } from "./execution.js";
import { executionsScreen } from "./executions.js";
import { frame } from "./frame.js";
import { overviewScreen } from "./overview.js";
import { Poller } from "./poller.js";
import { currentPlace, href } from "./router.js";
import { seesWebhooks, seesWholeProject, session, setKey, takeKeyFromAddress } from "./session.js";
import { signInView } from "./sign-in.js";
import { webhookScreen } from "./webhook.js";
import { webhooksScreen } from "./webhooks.js";
import { empty, failure, heading, loading } from "./widgets.js";

const REFRESH_MS = 4000;
/** Away from the overview, the statistics feed only the counts in the menu. */
const STATS_REFRESH_MS = 15_000;

const app = {
  stats: null,
  lastListHref: href("executions"),
  redraw,
  reload: open,
  afterChange() {
    redraw();
    screenPoller?.now();
    statsPoller?.now();
  },
  signOut,
};
let section, screen, screenPoller, statsPoller, refusal;

function open() {
  takeKeyFromAddress();
  screenPoller?.stop();
  document.querySelector("dialog")?.close();
  if (!session.caller) forgetCaller();
  if (!session.key) return redraw();
  if (!session.caller) return identify();
  const place = currentPlace();
  section = place.section || (seesWholeProject() ? "overview" : "attention");
  if (section === "executions" && !place.id) app.lastListHref = location.hash;
  const cameFrom = screen?.title;
  screen = screenFor(place);
  screenPoller = new Poller(screen.load, REFRESH_MS, polled);
  if (seesWholeProject()) statsPoller ??= new Poller(loadStats, STATS_REFRESH_MS, polled);
  redraw();
  scrollTo(0, 0);
  // A screen reader then announces the screen. A filter that has just changed keeps the focus.
  if (cameFrom && (cameFrom !== screen.title || document.activeElement === document.body)) {
    document.querySelector("h1").focus();
  }
}

function forgetCaller() {
  statsPoller?.stop();
  app.stats = screen = screenPoller = statsPoller = null;
  app.lastListHref = href("executions");
}

function screenFor(place) {
  if (section === "overview" && seesWholeProject()) return overviewScreen(place, app);
  if (section === "attention") return attentionScreen(place, app);
  if (section === "executions") return (place.id ? executionScreen : executionsScreen)(place, app);
  if (section === "webhooks" && seesWebhooks()) {
    return (place.id ? webhookScreen : webhooksScreen)(place, app);
  }
  const words = "The address is wrong, or this key may not see what it names.";
  return {
    title: "No such page",
    load: async () => {},
    head: () => heading("No such page"),
    body: () => h("div.panel", empty("search", "There is nothing here", words)),
  };
}

async function identify() {
  const { key } = session;
  refusal = null;
  redraw();
  const answer = await get("caller").catch((error) => error);
  if (key !== session.key || session.caller) return;
  if (answer instanceof Error) {
    if (!answer.isTransient) setKey(null);
    refusal = answer;
    return redraw();
  }
  session.caller = answer;
  open();
}

async function loadStats() {
  if (section === "overview") return; // It loads them itself.
  const { caller } = session;
  const stats = await get("stats");
  if (caller === session.caller) app.stats = stats;
}

function polled(error) {
  if (error?.status === 401) signOut(error);
  else redraw();
}

function signIn(key) {
  setKey(key);
  open();
}

function signOut(error) {
  setKey(null);
  refusal = error;
  open();
}

function redraw() {
  const root = document.getElementById("app");
  if (!session.caller) {
    document.title = "Eyeball";
    return patch(root, signInView(refusal, signIn));
  }
  const { hasLoaded, error } = screenPoller;
  const waiting = error ? h("div.panel", failure(error, open)) : loading();
  const content = [screen.head(), hasLoaded ? screen.body() : waiting];
  const focused = document.activeElement;
  const card = focused?.closest("article");
  document.title = `${screen.title} · ${session.caller.project} · Eyeball`;
  patch(root, frame(section, content, screenPoller, app));
  // If the focused button has gone, move the focus to its card or to the heading.
  if (focused && !focused.isConnected)
    (card?.isConnected ? card : root.querySelector("h1")).focus();
}

addEventListener("hashchange", open);
addEventListener("click", (event) => {
  // A link to where we are changes no address. It brings the list up to date instead.
  if (event.target.closest("a")?.href === location.href) open();
});
open();
