// How much of an area the release covers: inside its bounds and its region, and not excluded.

import { clipped, clippedToTriangle, extent, signedArea, signedKm2 } from "./geometry.js";

/** A smaller share comes of outlines that were rounded or reprojected, and is ignored. */
const SLIVER = 1e-4;

export class Coverage {
  /** From the release's `coverage`, whose shells run anticlockwise and whose holes clockwise. */
  constructor({ drawn }) {
    const { geometry } = drawn.features.find(({ properties }) => properties.kind === "covered");
    const rings = geometry.coordinates.flat();
    this.km2 = total(rings.map(signedKm2));
    this.rings = [-360, 0, 360].flatMap((turn) => rings.map((ring) => shifted(ring, turn)));
  }

  /** For each ring: its area in `km2`, and the share of it that is `covered`. */
  of(rings) {
    const near = rings.map((ring) => shifted(ring, -360 * Math.floor((extent(ring)[0] + 180) / 360)));
    return overlaps(near, this.rings).map((inside, at) => {
      const km2 = Math.abs(signedKm2(rings[at]));
      if (inside < SLIVER * Math.min(km2, this.km2)) return { km2, covered: 0 };
      return { km2, covered: inside >= (1 - SLIVER) * km2 ? 1 : inside / km2 };
    });
  }
}

/** The km² that each ring shares with some outlines. Halving the rings keeps long outlines cheap. */
function overlaps(rings, outlines) {
  const box = extent(rings.flat());
  const near = outlines.map((ring) => clipped(ring, box)).filter((ring) => ring.length > 2);
  if (rings.length > 1) {
    const half = rings.length >> 1;
    return [...overlaps(rings.slice(0, half), near), ...overlaps(rings.slice(half), near)];
  }
  // Any ring is a sum of triangles, some of them taken away.
  return rings.map((ring) => {
    const parts = ring.slice(2).map((corner, at) => {
      const triangle = [ring[0], ring[at + 1], corner];
      const sign = Math.sign(signedArea(triangle));
      if (sign < 0) triangle.reverse();
      return sign * total(near.map((outline) => signedKm2(clippedToTriangle(outline, triangle))));
    });
    return Math.abs(total(parts));
  });
}

const shifted = (ring, turn) => ring.map(([lon, lat]) => [lon + turn, lat]);
const total = (values) => values.reduce((sum, value) => sum + value, 0);
