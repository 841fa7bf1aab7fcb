// The answer about what is selected: the whole map, a drawn area or a zone.

import { element } from "./dom.js";
import { digits, figureOf, isClear, reading } from "./words.js";

const VERDICTS = {
  "Not covered": "The release says nothing about this place, so there may be any number here.",
  "Too few to tell": "This cannot be told from zero: it may be noise alone.",
  "Too fine to tell": "The release cannot resolve so small a place. Go by the range, or draw a larger area.",
  "No clear change": "The difference may be noise alone.",
};

/** What a measure is called, such as "pickups" or "mean fare". */
export const measureWords = ({ noun, value }, measure) =>
  ({ count: noun, sum: `total ${value}`, mean: `mean ${value}` })[measure];

/** The old figures fade, and cannot be saved, until the new ones come. */
export function markBusy() {
  element("answer").setAttribute("aria-busy", true);
  element("download").disabled = true;
}

/** Words in place of figures. */
export function showMessage(subject, headline, verdict = "") {
  fill({ subject, count: headline, noun: "", range: "", when: "", verdict }, false);
  element("download").hidden = true;
}

export function showAnswer(release, subject, answer, { measure, since, uneven }, when) {
  const { headline, isNumber, range } = reading(answer, measure, Boolean(since));
  const { counted_rows: most, note } = release.counted;
  const truth = since ? "change" : measure === "count" ? "count" : measureWords(release, measure);
  const cap = most && `${digits(most, 9)} per person${release.per ? ` a ${release.per}` : ""}`;
  // A limit that was not scaled up for may leave out most of the rows, so it is explained in full.
  const limit = most && (release.rescaled ? `The figures take in up to ${cap}.` : note);
  const target = most ? `the ${truth} so limited` : `the true ${truth}`;
  const meaning = `The range is meant to hold ${target} 95 times in 100.`;
  const verdict = [
    range && uneven && measure !== "mean" && "One selection is longer than the other, which alone makes a difference.",
    VERDICTS[headline],
    subject.remark,
    ...(range ? [since && changeWords(answer, measure), limit, (isNumber || most) && meaning] : []),
  ];
  const texts = { subject: subject.name + (most && range ? ` · up to ${cap}` : ""), count: headline, range, when };
  const noun = isNumber ? measureWords(release, measure) : "";
  fill({ ...texts, noun, verdict: verdict.filter(Boolean).join(" ") }, isNumber);
  element("download").hidden = !subject.ring;
  element("download").disabled = false;
}

function changeWords(answer, measure) {
  const [before, after] = [answer.before, answer.after].map((side) => reading(side, measure));
  if (!before.isNumber || !after.isNumber) return "";
  const [change, base] = [figureOf(answer, measure), figureOf(answer.before, measure)];
  const percent = Math.abs((100 * change.value) / base.value);
  const share = `, about ${digits(percent, 2)}% ${change.value > 0 ? "more" : "less"}`;
  return `From ${before.value} to ${after.value}${isClear(change) && base.low > 0 ? share : ""}.`;
}

function fill(texts, isNumber) {
  for (const [id, text] of Object.entries(texts)) element(id).textContent = text;
  element("answer").classList.toggle("faint", !isNumber);
  element("answer").setAttribute("aria-busy", false);
}
