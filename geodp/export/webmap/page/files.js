// What a visitor can download. Each file names its release, and the level of its intervals.

import { make } from "./dom.js";
import { portablePolygon } from "./geometry.js";

export function saveArea(release, ring, answer, selections) {
  const properties = { ...answer, ...selections, ...provenance(release) };
  const feature = { type: "Feature", properties, geometry: portablePolygon(ring) };
  save("area.geojson", "application/geo+json", JSON.stringify(feature));
}

/** `rows` are objects with the same keys. */
export function saveTable(release, name, rows) {
  const whole = rows.map((row) => ({ ...row, ...provenance(release) }));
  const lines = [Object.keys(whole[0]), ...whole.map(Object.values)];
  // The byte order mark tells Excel that this is UTF-8.
  save(name, "text/csv", `\ufeff${lines.map((line) => line.map(cell).join(",")).join("\r\n")}\r\n`);
}

function provenance({ title, fingerprint, guarantee, level, counted }) {
  return { level, release: title, release_id: fingerprint, guarantee, ...counted };
}

function cell(value) {
  if (typeof value !== "string") return Number.isNaN(value) ? "" : (value ?? "");
  // A spreadsheet would run text that begins like a formula.
  const inert = /^[=+\-@\t\r]/.test(value) && !Number.isFinite(Number(value)) ? `'${value}` : value;
  return `"${inert.replaceAll('"', '""')}"`;
}

function save(download, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  make("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
