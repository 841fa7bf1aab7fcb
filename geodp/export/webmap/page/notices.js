// Messages over the map, and second tries at what failed.

import { element, make } from "./dom.js";
import { Replaced } from "./network.js";

const shown = new Map();
const retries = new Map();
const FIRST_WAIT_MS = 2000;
let [timer, wait] = [null, FIRST_WAIT_MS];

/** Show a message, in place of any with the same key, with a button that runs `action`. */
export function notify(key, text, label = "Close", action = () => dismiss(key)) {
  if (shown.get(key)?.firstChild.data === text) return;
  dismiss(key);
  shown.set(key, make("p", {}, text, make("button", { onclick: action }, label)));
  element("notices").append(shown.get(key));
}

export function dismiss(key) {
  shown.get(key)?.remove();
  shown.delete(key);
}

/** Report that a task failed. It is tried again on request, and by itself at growing intervals. */
export function failed(task, error, retry) {
  if (error instanceof Replaced) {
    dismiss("failure");
    notify("replaced", error.message, "Reload", () => location.reload());
    return;
  }
  retries.set(task, retry);
  notify("failure", `${error.message} Some figures are missing.`, "Try again", retryAll);
  timer ??= setTimeout(retryAll, wait);
}

export function succeeded(task) {
  retries.delete(task);
  if (retries.size) return;
  dismiss("failure");
  clearTimeout(timer);
  [timer, wait] = [null, FIRST_WAIT_MS];
}

function retryAll() {
  clearTimeout(timer);
  [timer, wait] = [null, Math.min(2 * wait, 60_000)];
  for (const retry of [...retries.values()]) retry();
}
