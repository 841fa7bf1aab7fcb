// Tables as packing.py writes them: on zones, or on the cells in which a map sums a value.

import { shapeOf, words } from "./forest.js";
import { boxRing } from "./geometry.js";
import { tableAnswer, termsOf } from "./mathematics.js";

class Entries {
  constructor(arrays, prefix) {
    const floats = (name) => arrays[prefix + name] && new Float32Array(words(arrays[prefix + name]).buffer);
    [this.counts, this.values] = [floats("counts"), floats("values")];
    this.parts = [floats("parts/0"), floats("parts/1")].filter(Boolean);
  }

  /** The sums of the estimates and of the noisy parts, over some places in some slices. */
  summed(slices, places, placesPerSlice) {
    const { counts, values, parts } = this;
    const sums = { counts: 0, values: 0, parts: parts.map(() => 0), entries: slices.length * places.length };
    for (const slice of slices) {
      for (const place of places) {
        const entry = slice * placesPerSlice + place;
        sums.counts += counts[entry];
        if (values) sums.values += values[entry];
        for (let part = 0; part < parts.length; part++) sums.parts[part] += parts[part][entry];
      }
    }
    return sums;
  }
}

/** A source, as served.js describes it, for a table on zones. */
export function tableSource(arrays, { shape: [, origins, destinations], terms }) {
  const [entries, width] = [new Entries(arrays, ""), destinations ?? 1];
  const zones = [...arrays.covered.keys()];

  /** The groups of zones to add up, at one end of a flow. */
  function groups(end) {
    const all = end === "all" ? [zones] : end === "each" ? zones.map((zone) => [zone]) : [[end]];
    return all.map((group) => group.filter((zone) => arrays.covered[zone]));
  }

  return {
    async answers({ zones: [origin, destination], strict }, selections) {
      const asked = strict ? { ...terms, ...terms.strict } : terms;
      const ends = destinations ? groups(destination) : [[0]];
      const places = groups(origin).flatMap((from) => ends.map((to) => from.flatMap((a) => to.map((b) => a * width + b))));
      return selections.map((slices) => {
        const ownTerms = termsOf(slices, asked);
        const answer = (own) => tableAnswer(entries.summed(slices, own, origins * width), ownTerms);
        return places.map((own) => (own.length ? { ...answer(own), covered: 1 } : { covered: 0 }));
      });
    },
  };
}

/** The cells in which a map sums its value: tables whose slices follow one another. */
export class ValueCells {
  constructor(arrays, variances) {
    let first = 0;
    this.tables = variances.map((variance, number) => {
      const [entries, edges] = [new Entries(arrays, `values/${number}/`), arrays[`values/${number}/rects`]];
      const rects = Array.from({ length: edges.length / 4 }, (_, cell) => edges.subarray(4 * cell, 4 * cell + 4));
      const table = { entries, rects, variance, first, slices: entries.counts.length / rects.length };
      first += table.slices;
      return table;
    });
  }

  /**
   * The cells that a shape meets, as a function of the slices and of their `count(shape)`. Each has
   * its sums, their `variance`, and the `part` of its count that is in the shape.
   */
  meeting(shape) {
    const [west, south, east, north] = shape.extent;
    const met = this.tables.map(({ rects }) =>
      rects.flatMap(([x0, y0, x1, y1], cell) => {
        if (x1 <= west || x0 >= east || y1 <= south || y0 >= north) return [];
        const [piece, whole] = [shape.within([x0, y0, x1, y1]), shapeOf([boxRing([x0, y0], [x1, y1])])];
        return piece.area > 0 ? [{ cell, piece, whole, byArea: piece.area / whole.area }] : [];
      }),
    );
    return (slices, count) =>
      this.tables.flatMap((table, number) => {
        const own = slices.map((slice) => slice - table.first).filter((at) => at >= 0 && at < table.slices);
        return (own.length ? met[number] : []).map(({ cell, piece, whole, byArea }) => {
          const held = byArea < 1 - 1e-12 ? count(whole) : 0;
          const part = Math.min(Math.max(held > 0 ? count(piece) / held : byArea, 0), 1);
          return { ...table.entries.summed(own, [cell], table.rects.length), variance: own.length * table.variance, part };
        });
      });
  }
}
