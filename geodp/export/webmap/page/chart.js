// A bar for each value of a factor, with its interval as a whisker.

import { makeSvg } from "./dom.js";
import { roundStep } from "./scale.js";
import { compact } from "./words.js";

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [320, 88, 32, 6, 74];

export const makeChart = () =>
  makeSvg("svg", { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img" });

/** Each bar has a `label`, a `title`, a `style`, and a `figure` or null. */
export function drawChart(svg, bars, onPick) {
  const figures = bars.map((bar) => bar.figure).filter(Boolean);
  if (!figures.length)
    return svg.replaceChildren(makeSvg("text", { x: WIDTH / 2, y: HEIGHT / 2, "text-anchor": "middle" }, "No figures"));
  const most = Math.max(...figures.map(({ high }) => high), 0);
  const least = Math.min(...figures.map(({ low }) => low), 0);
  const y = (value) => BOTTOM - ((value - least) / (most - least || 1)) * (BOTTOM - TOP);
  const width = (WIDTH - LEFT) / bars.length;
  const columns = bars.flatMap(({ figure, title, style }, at) => {
    const x = LEFT + at * width;
    const area = { class: "target", x, y: 0, width, height: HEIGHT };
    const target = makeSvg("rect", area, makeSvg("title", {}, title));
    target.addEventListener("click", () => onPick(at));
    if (!figure) return [target];
    const [top, bottom] = [y(Math.max(figure.value, 0)), y(Math.min(figure.value, 0))];
    const bar = { x: x + 0.1 * width, y: top, width: 0.8 * width, height: bottom - top };
    const ends = { x1: x + width / 2, x2: x + width / 2, y1: y(figure.low), y2: y(figure.high) };
    const whisker = { class: "whisker", "stroke-width": Math.min(1.2, width / 3), ...ends };
    return [makeSvg("rect", { class: `bar ${style}`, ...bar }), makeSvg("line", whisker), target];
  });
  svg.replaceChildren(...rules(least, most, y), ...labels(bars, width), ...columns);
}

function rules(least, most, y) {
  const step = roundStep((most - least || 1) / 3);
  const made = [];
  for (let at = Math.ceil(least / step); at * step <= most; at++) {
    const height = y(at * step);
    made.push(
      makeSvg("line", { class: "rule", x1: LEFT, x2: WIDTH, y1: height, y2: height }),
      makeSvg("text", { x: LEFT - 4, y: height + 3, "text-anchor": "end" }, compact(at * step || 0)),
    );
  }
  return made;
}

function labels(bars, width) {
  const texts = bars.map(({ label }) => (label.length > 16 ? `${label.slice(0, 11)}…` : label));
  const room = 5.6 * Math.max(...texts.map((text) => text.length)) + 10;
  const every = Math.ceil(room / width);
  return texts.flatMap((text, at) => {
    const x = LEFT + (at + 0.5) * width;
    if (at % every || x + room / 2 - 5 > WIDTH) return [];
    const anchor = x < room / 2 ? "start" : "middle";
    return [makeSvg("text", { x, y: HEIGHT - 2, "text-anchor": anchor }, text)];
  });
}
