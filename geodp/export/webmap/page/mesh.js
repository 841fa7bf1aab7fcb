// From longitude and latitude to the lattice, whatever its CRS, by interpolating in a grid.

import { clipped, densified } from "./geometry.js";

export class Mesh {
  constructor(points, { meshPoints, extent }) {
    Object.assign(this, { points, extent, size: meshPoints, linear: meshPoints === 2 });
  }

  /** The shifts by whole turns that bring some of a range of longitudes into the extent. */
  turns(west, east) {
    const first = Math.floor((this.extent[0] - east) / 360) + 1;
    const last = Math.ceil((this.extent[2] - west) / 360) - 1;
    return Array.from({ length: last - first + 1 }, (_, i) => 360 * (first + i));
  }

  /** The parts of a ring within the extent, in lattice coordinates. Small ones need not be `precise`. */
  rings(ring, precise) {
    const longitudes = ring.map(([lon]) => lon);
    return this.turns(Math.min(...longitudes), Math.max(...longitudes)).map((turn) => {
      const part = clipped(
        ring.map(([lon, lat]) => [lon + turn, lat]),
        this.extent,
      );
      return (this.linear ? part : densified(part, precise ? 64 : 2)).map(([lon, lat]) => this.place(lon, lat));
    });
  }

  place(lon, lat) {
    const { points, size, extent } = this;
    const [column, across] = weights((lon - extent[0]) / (extent[2] - extent[0]), size);
    const [row, up] = weights((lat - extent[1]) / (extent[3] - extent[1]), size);
    let [x, y] = [0, 0];
    for (let j = 0; j < up.length; j++) {
      for (let i = 0; i < across.length; i++) {
        const at = 2 * ((row + j) * size + column + i);
        x += across[i] * up[j] * points[at];
        y += across[i] * up[j] * points[at + 1];
      }
    }
    return [x, y];
  }
}

/** The first grid point to use for a fraction of the extent, and the weights from there on. */
function weights(fraction, size) {
  const at = fraction * (size - 1);
  // Within the grid a cubic is hundreds of times closer than a line; beyond, it would run wild.
  const count = size > 3 && fraction > -1e-9 && fraction < 1 + 1e-9 ? 4 : 2;
  const first = Math.min(Math.max(Math.floor(at) + 1 - count / 2, 0), size - count);
  const [a, b, c, d] = [at - first, at - first - 1, at - first - 2, at - first - 3];
  if (count === 2) return [first, [-b, a]];
  return [first, [(-b * c * d) / 6, (a * c * d) / 2, (-a * b * d) / 2, (a * b * c) / 6]];
}
