// Numbers and answers as text.

export const digits = (value, maximumSignificantDigits = 3) =>
  value.toLocaleString("en", { maximumSignificantDigits }).replace("-", "−");

export const compact = (value) =>
  value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 }).replace("-", "−");

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const areaWords = (km2) => (km2 < 0.1 ? `${digits(km2 * 1e6)} m²` : `${digits(km2)} km²`);

export const lengthWords = (km) => (km < 1 ? `${digits(km * 1000, 2)} m` : `${digits(km, 2)} km`);

/** A share as a percentage that is never rounded to all or nothing. */
export function shareWords(share) {
  if (share < 0.01) return "under 1%";
  return share > 0.99 ? "over 99%" : `${Math.round(100 * share)}%`;
}

/** One measure of an answer: `{value, low, high}`, or null where the release cannot say. */
export function figureOf(answer, measure) {
  const prefix = measure === "count" ? "" : `${measure}_`;
  const figure = { value: answer[measure], low: answer[`${prefix}low`], high: answer[`${prefix}high`] };
  return Object.values(figure).every(Number.isFinite) ? figure : null;
}

/** Whether a figure is told from zero by its interval. */
export const isClear = ({ low, high }) => low > 0 || high < 0;

/**
 * A figure with no more digits than its range warrants. The range is rounded outwards.
 * A count is whole and, unless it is a change, never below zero.
 */
export function rounded({ value, low, high }, measure, isChange = false) {
  const whole = measure === "count";
  const power = Math.max(Math.floor(Math.log10(high - low)) - 1, whole ? 0 : -6);
  const places = Math.max(-power, 0);
  const style = {
    minimumFractionDigits: places,
    maximumFractionDigits: places,
    signDisplay: isChange ? "exceptZero" : "auto",
  };
  const text = (number, round) => {
    const near = 10 ** power * round(number / 10 ** power) || 0;
    const shown = whole && !isChange ? Math.max(near, 0) : near;
    return shown.toLocaleString("en", style).replace("-", "−");
  };
  const range = `${text(low, Math.floor)} to ${text(high, Math.ceil)}`;
  return { value: text(value, Math.round), range };
}

/**
 * An answer in words: a `headline`, which is a number only if `isNumber`, and a `range`.
 * "Not covered" and "too fine to tell" are never given as numbers.
 */
export function reading(answer, measure, isChange = false) {
  if (answer.covered === 0) return { headline: "Not covered", range: "" };
  const figure = figureOf(answer, measure);
  if (!figure) return { headline: "Too few to tell", range: "" };
  const { value, range } = rounded(figure, measure, isChange);
  const doubt = doubtAbout(answer, measure, isChange);
  return { headline: doubt ?? value, isNumber: !doubt, value, range: `Likely ${range}` };
}

/** Why an answer should not be read as a number, or null. */
export function doubtAbout(answer, measure, isChange = false) {
  const figure = figureOf(answer, measure);
  if (!figure) return "Too few to tell";
  if (isChange) return isClear(figure) ? null : "No clear change";
  if (answer.too_fine) return "Too fine to tell";
  // A table's interval follows the noisy sum, so in one empty zone of 40 it leaves out zero.
  const isDrowned = !("too_fine" in answer) && answer.count < (answer.high - answer.low) / 2;
  return answer.low > 0 && !isDrowned ? null : "Too few to tell";
}
