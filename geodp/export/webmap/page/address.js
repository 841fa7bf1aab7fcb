// The address, which holds all that a visitor has chosen:
// #12/40.73/-73.98&hour=17:19&box=-74,40.7,-73.9,40.8&since.hour=07:09

import { Selection } from "./selection.js";

const MOST_CORNERS = 500;

/** Reads the parts of an address. One that makes no sense is left out, and sets `faulty`. */
export class Address {
  faulty = false;

  constructor(hash) {
    const parts = hash.replace(/^#/, "").split("&").filter(Boolean);
    this.parts = new Map(parts.map((part) => (part.includes("=") ? part.split("=") : ["view", part])));
  }

  /** What `parse` makes of a part's text, or null. */
  read(key, parse) {
    if (!this.parts.has(key)) return null;
    try {
      return parse(this.parts.get(key));
    } catch {
      this.faulty = true;
      return null;
    }
  }

  get view() {
    return this.read("view", (text) => {
      const [zoom, lat, lon] = numbers(text, "/");
      check(zoom >= 0 && zoom <= 24 && isPlace([lon, lat]));
      return { zoom, center: [lon, lat] };
    });
  }

  get shape() {
    const read = (kind, least, most) =>
      this.read(kind, (text) => {
        const all = numbers(text, ",");
        const corners = all.flatMap((lon, at) => (at % 2 ? [] : [[lon, all[at + 1]]]));
        check(corners.length >= least && corners.length <= most && corners.every(isPlace));
        return { kind, corners };
      });
    return read("box", 2, 2) ?? read("polygon", 3, MOST_CORNERS);
  }

  /** The position among `choices` of the one that a part names, or null. */
  choice(key, choices) {
    return this.read(key, (text) => position(choices, text));
  }

  selection(factors, prefix = "") {
    const picks = factors.map(({ key, values }) =>
      this.read(prefix + key, (text) => picked(values.map(({ label }) => label), text)),
    );
    if (prefix && picks.every((own) => own === null)) return null;
    return picks.reduce((made, own, factor) => made.with(factor, own ?? []), new Selection(factors));
  }
}

export function writeAddress(map, { selection, since, parts }) {
  const [{ lng, lat }, zoom] = [map.getCenter(), map.getZoom()];
  const places = Math.ceil(0.3 * zoom) + 1;
  const view = [zoom.toFixed(2), lat.toFixed(places), lng.toFixed(places)].map(Number).join("/");
  const own = Object.entries(parts).filter(([, value]) => value !== null);
  const all = [
    ...selectionParts(selection, "").filter(([, text]) => text),
    ...(since ? selectionParts(since, "since.") : []),
    ...own.map(([key, value]) => [key, [value].flat(2).map(encodeURIComponent).join(",")]),
  ];
  const hash = [view, ...all.map((part) => part.join("="))].join("&");
  history.replaceState(null, "", `${location.href.split("#")[0]}#${hash}`);
}

// Slices go by their labels, so that a link still holds when a release gains more of them.
function selectionParts(selection, prefix) {
  return selection.factors.map(({ key, values }, factor) => {
    const label = (at) => encodeURIComponent(values[at].label);
    const runs = selection.picks[factor].length ? selection.runs(factor) : [];
    return [prefix + key, runs.map((run) => [...new Set(run)].map(label).join(":")).join(",")];
  });
}

function picked(labels, text) {
  return (text ? text.split(",") : []).flatMap((run) => {
    const [first, last = first] = run.split(":").map((label) => position(labels, label));
    check(first <= last);
    return Array.from({ length: last - first + 1 }, (_, step) => first + step);
  });
}

function position(choices, text) {
  const at = choices.indexOf(decodeURIComponent(text));
  check(at >= 0);
  return at;
}

function numbers(text, separator) {
  return decodeURIComponent(text).split(separator).map((part) => (part.trim() ? Number(part) : NaN));
}

const isPlace = ([lon, lat]) => Math.abs(lon) <= 720 && Math.abs(lat) <= 90;

function check(condition) {
  if (!condition) throw new RangeError("A part of the address makes no sense.");
}
