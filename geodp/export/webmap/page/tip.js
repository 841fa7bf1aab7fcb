// The note that follows the pointer.

import { measureWords } from "./card.js";
import { element } from "./dom.js";
import { reading } from "./words.js";

export function showTip(map, { x, y }, release, { measure, since }, answer, where) {
  const { headline, isNumber, range } = reading(answer, measure, Boolean(since));
  const first = isNumber ? `${since ? "" : "About "}${headline} ${measureWords(release, measure)}` : headline;
  const most = release.counted.counted_rows;
  const tip = element("tip");
  tip.textContent = [first, range + (range && most ? `, up to ${most} per person` : ""), where].filter(Boolean).join("\n");
  tip.hidden = false;
  const left = Math.max(Math.min(x + 8, map.getContainer().clientWidth - tip.offsetWidth - 6), 6);
  const top = y - tip.offsetHeight - 8;
  tip.style.translate = `${left}px ${top < 6 ? y + 40 : top}px`;
}

export function hideTip() {
  element("tip").hidden = true;
}
