// A question is `{slices, since, measure}`: `since` holds other slices to measure change from,
// and the two are `uneven` if one is longer.

import { difference, opposition } from "./mathematics.js";
import { figureOf } from "./words.js";

const COLUMNS = {
  count: ["count", "low", "high"],
  sum: ["sum", "sum_low", "sum_high"],
  mean: ["mean", "mean_low", "mean_high"],
};

/** The answers for a place. Those of a change also hold the answers `before` and `after`. */
export async function ask(release, source, place, { slices, since }) {
  if (!since) return (await source.answers(place, [slices]))[0];
  // Slices on both sides cancel, and so does their noise.
  const apart = [without(slices, since), without(since, slices)];
  const overlap = apart[0].length < slices.length;
  const extra = overlap ? apart.filter((own) => own.length) : [];
  const [after, before, ...rest] = await sides(source, place, [slices, since, ...extra]);
  const [gained, lost] = overlap ? apart.map((own) => (own.length ? rest.shift() : null)) : [after, before];
  const opposed = opposition(apart, release.pooling);
  return after.map((now, at) => {
    const changed = { covered: now.covered, too_fine: now.too_fine || before[at].too_fine, before: before[at], after: now };
    for (const [measure, names] of Object.entries(COLUMNS).filter(([name]) => name in now)) {
      const pair = measure === "mean" ? [after, before] : [gained, lost];
      const figures = pair.map((side) => (side ? figureOf(side[at], measure) : { value: 0, low: 0, high: 0 }));
      const { value, low, high } = figures.every(Boolean) ? difference(...figures, opposed, release.zones) : {};
      [value, low, high].forEach((number, column) => (changed[names[column]] = number ?? null));
    }
    return changed;
  });
}

/** As change._figures in geodp/release: room for a table's noise being whole rows. */
async function sides(source, place, selections) {
  const lists = await source.answers(place, selections);
  if (!place.zones) return lists;
  const isNarrow = ({ covered, low, high }) => covered && high - low < 2.5;
  const strict = lists.flat().some(isNarrow) && (await source.answers({ ...place, strict: true }, selections));
  const widened = (answer, side, at) => {
    const { low, high } = isNarrow(answer) ? strict[side][at] : answer;
    const rounding = high - low > 0.5 ? 0.15 : 0;
    return { ...answer, low: low - rounding, high: high + rounding };
  };
  return lists.map((list, side) => list.map((answer, at) => widened(answer, side, at)));
}

/** An answer's figures under the names that geodp's own files use. */
export function columnsOf(answer) {
  const { before, after, ...own } = answer;
  if (!before) return own;
  const { count, ...rest } = own;
  const renamed = Object.entries(rest).map(([name, value]) => [name.replace(/^(sum|mean)/, "$1_difference"), value]);
  return { before: before.count, after: after.count, difference: count, ...Object.fromEntries(renamed) };
}

function without(slices, others) {
  const left = new Set(others);
  return slices.filter((slice) => !left.has(slice));
}
