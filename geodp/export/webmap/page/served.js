// Tiles and answers from `geodp serve`. packed.js is its counterpart.

import { portablePolygon } from "./geometry.js";
import { fetched } from "./network.js";

/**
 * A source has `densities(slices, z, x, y)` and `answers(place, selections)`, which gives for each
 * selection of slices a list of answers. A place is `{rings}`; or `{}` for the whole release; or,
 * in a table, `{zones}`: for the origin, and any destination, a zone's number, "each" or "all";
 * with `strict`, its intervals miss half as often.
 */
export function servedSource({ edition, totals }) {
  return {
    async densities(slices, z, x, y) {
      const chosen = slices.length < totals.length ? `&runs=${runs(slices)}` : "";
      const response = await fetched(`page/densities/${z}/${x}/${y}?v=${edition}${chosen}`);
      return new Float32Array(await response.arrayBuffer());
    },

    async answers({ rings, zones, strict }, selections) {
      const features = rings?.map((ring) => ({ type: "Feature", geometry: portablePolygon(ring) }));
      const areas = features && { type: "FeatureCollection", features };
      const response = await fetched(`page/answers?v=${edition}`, {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify({ areas, zones, strict, selections }),
      });
      return (await response.json()).map(rowsOf);
    },
  };
}

/** Such as "0-2,7-7", which keeps the address short. */
function runs(slices) {
  const firsts = slices.filter((slice, at) => slices[at - 1] !== slice - 1);
  const lasts = slices.filter((slice, at) => slices[at + 1] !== slice + 1);
  return firsts.map((first, at) => `${first}-${lasts[at]}`).join(",");
}

const rowsOf = (columns) =>
  columns.count.map((_, at) =>
    Object.fromEntries(Object.entries(columns).map(([name, values]) => [name, values[at]])),
  );
