// Colours for a set of answers, as for zones or for the squares of a grid.

import { measureWords } from "./card.js";
import { Scale } from "./scale.js";
import { capitalised, doubtAbout, figureOf } from "./words.js";

/**
 * A CSS colour for each answer, or null for one that is not covered or cannot be told from noise;
 * and the `scale`, which is `earlier` if that still suits. `sizes` are divided into the values.
 */
export function colour(release, answers, { measure, since }, earlier, sizes) {
  const values = answers.map((answer, at) => {
    if (answer.covered === 0 || doubtAbout(answer, measure, Boolean(since))) return null;
    const { value, low, high } = figureOf(answer, measure);
    // Among hundreds of places, noise alone makes dozens of changes that are barely clear.
    if (since && Math.min(Math.abs(low), Math.abs(high)) < (high - low) / 6) return null;
    // A mean that could lie in most of the declared range says nothing.
    const vague = measure === "mean" && !since && high - low > (release.valueRange[1] - release.valueRange[0]) / 2;
    return vague ? null : value / (sizes?.[at] || 1);
  });
  const sorted = values.filter((value) => value !== null).sort((a, b) => a - b);
  if (!sorted.length) return { colours: values, scale: earlier ?? null };
  const at = (share) => sorted[Math.round(share * (sorted.length - 1))];
  const suits = earlier && earlier.breaks[0] <= at(0.25) && at(0.95) <= earlier.breaks.at(-1) && at(1) > earlier.breaks[1];
  let scale = earlier;
  if (!suits && since) scale = Scale.diverging(Math.max(-at(0.01), at(0.99)));
  else if (!suits && measure !== "mean" && at(0) > 0) scale = Scale.logarithmic(at(0.03), at(0.99), release.colours);
  else if (!suits) scale = Scale.linear(at(0.02), at(0.98), release.colours);
  return { colours: values.map((value) => (value === null ? null : `rgb(${scale.rgb(value)})`)), scale };
}

export function legendTitle(release, { measure, since }) {
  const words = measureWords(release, measure);
  return since ? `Change in ${words}` : capitalised(words);
}

export const blankWords = ({ since }) => (since ? "No clear change" : "Too few to tell");

/** Questions with the same key may share a scale, so that one hour can be compared with the next. */
export const scaleKey = ({ measure, since, slices }) => `${measure} ${slices.length} ${since?.length}`;
