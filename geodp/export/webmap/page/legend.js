// The legend, which is closed to one line at first where the screen is small.

import { element, make } from "./dom.js";
import { compact } from "./words.js";

export function addLegend() {
  element("legend").open = !matchMedia("(max-width: 900px), (max-height: 480px)").matches;
}

/**
 * `keys` maps the styles of swatches (blank, grey, uncovered, failed) to their meanings. The breaks of
 * the scale, which is null if nothing is drawn, are shown multiplied by `factor`.
 */
export function showLegend(title, scale, keys, factor = 1) {
  const labels = (scale?.breaks ?? []).map((value) => compact(value * factor));
  if (scale) labels.push(`${labels.pop()}+`);
  const glance = scale ? [labels[0], make("i"), labels.at(-1)] : [];
  const swatches = Object.entries(keys).filter(([, text]) => text);
  element("unit").textContent = title;
  element("ramp").replaceChildren(...labels.map((label) => make("span", {}, label)));
  element("glance").replaceChildren(...glance);
  element("keys").replaceChildren(...swatches.map(([className, text]) => make("li", { className }, text)));
  element("legend").style.setProperty("--ramp", `linear-gradient(to right, ${scale?.colours})`);
  element("legend").hidden = false;
}
