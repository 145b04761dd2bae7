// Asks before a change. The dialog is outside the screen, so no refresh touches it.

import { h, patch } from "./dom.js";
import { failureToast } from "./toast.js";
import { button, notice } from "./widgets.js";

const NO_ANSWER = " The change may have been made all the same.";

/**
 * Gives what `submit(formData)` gave, or undefined if the person went back. If `submit` fails,
 * the dialog stays and says why. `body` is given a function that draws the dialog again.
 */
export function ask({ title, body, confirm, kind = "primary", submit }) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  dialog.setAttribute("aria-labelledby", "dialog-title");
  let isBusy = false;
  let problem = null;
  let result;

  async function onsubmit(event) {
    event.preventDefault();
    if (isBusy) return;
    [isBusy, problem] = [true, null];
    draw();
    try {
      result = await submit(new FormData(event.target));
      dialog.close();
    } catch (error) {
      problem = error.message + (error.status === 0 ? NO_ANSWER : "");
      if (!dialog.open) failureToast(problem);
    }
    isBusy = false;
    draw();
  }

  function draw() {
    const props = { class: kind, "aria-disabled": String(isBusy), onclick: ignoreSecondClick };
    const form = h(
      "form",
      { onsubmit },
      h("h2", { id: "dialog-title", tabindex: -1 }, title),
      h("div.dialog-body", body(draw)),
      h("div.problem", { role: "alert" }, problem && notice("bad", problem)),
      h(
        "footer",
        button("Go back", () => isBusy || dialog.close()),
        h("button.button", props, confirm),
      ),
    );
    patch(dialog, form);
  }

  draw();
  dialog.showModal();
  // Focus nothing in which Enter would confirm: the key that opened the dialog may still be down.
  (dialog.querySelector("[autofocus]") ?? dialog.querySelector("h2")).focus();
  dialog.oncancel = (event) => {
    if (isBusy) event.preventDefault();
  };
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(result);
    };
  });
}

/** The values that were filled in. The API takes no blank field. */
export const filled = (formData, ...names) =>
  Object.fromEntries(names.map((name) => [name, formData.get(name)]).filter(([, each]) => each));

/** The dialog may open under the pointer, in the middle of a double click. */
function ignoreSecondClick(event) {
  if (event.detail > 1) event.preventDefault();
}
