// What a visitor can download. Each file names its release, and the level of its intervals.

import { make } from "./dom.js";
import { portablePolygon } from "./geometry.js";
import { json, Replaced } from "./network.js";
import { dismiss, failed, notify } from "./notices.js";

/** Point a link at one of the host's files, which it opens only while the host has this release. */
export function linkTo(release, link, name) {
  link.href = `${name}?v=${release.edition ?? release.fingerprint}`;
  link.hidden = false;
  link.onclick = async (event) => {
    event.preventDefault();
    try {
      const { fingerprint } = await json("map.json");
      dismiss("link");
      if (fingerprint === release.fingerprint) link.cloneNode().click();
      else failed("link", new Replaced("This map has been replaced by another since you opened it."));
    } catch (error) {
      notify("link", error.message);
    }
  };
}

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
