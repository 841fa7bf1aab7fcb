// Tiles and counts worked out in the browser, for a static host. served.js is its counterpart.

import { between, Tree } from "./forest.js";
import { RADIANS, RADIUS_KM } from "./geometry.js";
import { Mesh } from "./mesh.js";
import { fetched } from "./served.js";

const PIXELS = 256;

export async function packedSource({ packed, scales }) {
  const { body } = await fetched(packed.url);
  const buffer = await new Response(
    body.pipeThrough(new DecompressionStream("gzip")),
  ).arrayBuffer();
  const mesh = new Mesh(new Float64Array(buffer, 0, 2 * packed.meshPoints ** 2), packed);
  let end = mesh.points.byteLength;
  const trees = packed.nodes.map((nodes) => {
    end += Tree.bytes(nodes);
    return new Tree(
      new Uint8Array(buffer, end - Tree.bytes(nodes), Tree.bytes(nodes)),
      packed.side,
    );
  });

  maplibregl.addProtocol("packed", async ({ url }) => {
    const [slices, ...address] = url.split("/").slice(2);
    const chosen = slices.split(",").map((index) => trees[index]);
    const densities = tileDensities(chosen, mesh, ...address.map(Number));
    return { data: await createImageBitmap(picture(densities, scales[chosen.length - 1])) };
  });

  return {
    tiles: (chosen) => `packed://${chosen}/{z}/{x}/{y}`,
    async estimate(ring, chosen) {
      const rings = mesh.rings(ring);
      const { quantile, sampling, scaleError, clumping, drift, scaledTotal } = packed.margin;
      const moments = chosen.map((index) => trees[index].moments(rings, packed.margin));
      const [count, noise, cut, strip, squaredPeak] = [0, 1, 2, 3, 4].map((i) =>
        moments.reduce((sum, each) => sum + each[i], 0),
      );
      const variance = noise + (stripWeight(rings, packed) * strip) ** 2;
      const reach = Math.sqrt(squaredPeak) + Math.max(cut, 0) ** 2 / Math.max(cut, count, 1e-100);
      const exposed = Math.abs(count) * Math.max(1 - Math.abs(count) / scaledTotal, 0);
      const misplaced = exposed * clumping + (exposed * drift) ** 2;
      const scaling = sampling * Math.abs(count) + misplaced + (scaleError * count) ** 2;
      const margin = quantile * Math.sqrt(variance + scaling);
      const above = Math.max(margin, Math.hypot(reach, quantile * Math.sqrt(scaling)));
      const low = Math.max(count - margin, Math.min(count, 0));
      return { count, low, high: Math.max(count + above, 0) };
    },
  };
}

/** As Rounding.of_outlines in release/rounding.py. */
function stripWeight(rings, { side, margin: { grid, gridOrigin, onLine, offLine } }) {
  let [whole, straight, weight] = [0, 0, offLine];
  for (const ring of rings) {
    ring.forEach((from, at) => {
      const [dx, dy] = ring[(at + 1) % ring.length].map((to, axis) => Math.abs(to - from[axis]));
      whole += Math.max(dx, dy);
      if (!(Math.min(dx, dy) < 1e-3 * Math.max(dx, dy))) return;
      straight += Math.max(dx, dy);
      const axis = Number(dx > dy);
      const lines = from[axis] / grid[axis] + gridOrigin[axis];
      const inside = from[axis] > 0 && from[axis] < side && from[axis] % 1 !== 0;
      if (inside && Math.abs(lines - Math.round(lines)) < 1e-5) weight = onLine;
    });
  }
  return whole ? (weight * straight) / whole : 0;
}

/** The shade per km² of each pixel of a tile, from the north-west. */
function tileDensities(trees, mesh, z, x, y) {
  const step = 360 / (PIXELS * 2 ** z);
  const lons = sequence((i) => (x * PIXELS + i) * step - 180);
  const angles = sequence((i) => (180 - (y * PIXELS + i) * step) * RADIANS);
  const lats = angles.map((angle) => Math.atan(Math.sinh(angle)) / RADIANS);
  const densities = new Float64Array(PIXELS ** 2);
  if (lats[0] <= mesh.extent[1] || lats[PIXELS] >= mesh.extent[3]) return densities;
  for (const turn of mesh.turns(lons[0], lons[PIXELS])) {
    const corners = lats.map((lat) => lons.map((lon) => mesh.place(lon + turn, lat)));
    // Trees are painted on a grid in their own CRS. In longitude and latitude it is the pixels'.
    const [xs, ys] = mesh.linear
      ? [corners[0].map(([across]) => across), corners.map((row) => row[0][1]).reverse()]
      : [0, 1].map((axis) => evenEdges(corners, axis));
    const grid = new Float64Array(PIXELS ** 2);
    for (const tree of trees) tree.paint(xs, ys, grid);
    for (let row = 0; row < PIXELS; row++) {
      const band = Math.sin(lats[row] * RADIANS) - Math.sin(lats[row + 1] * RADIANS);
      const km2 = band * step * RADIANS * RADIUS_KM ** 2;
      for (let column = 0; column < PIXELS; column++) {
        const [a, b] = [corners[row][column], corners[row][column + 1]];
        const [d, c] = [corners[row + 1][column], corners[row + 1][column + 1]];
        const [i, j] = [between(xs, (a[0] + c[0]) / 2), between(ys, (a[1] + c[1]) / 2)];
        const cells = Math.abs((c[0] - a[0]) * (d[1] - b[1]) - (c[1] - a[1]) * (d[0] - b[0])) / 2;
        const perCell = grid[j * PIXELS + i] / ((xs[i + 1] - xs[i]) * (ys[j + 1] - ys[j]));
        densities[row * PIXELS + column] += (perCell * cells) / km2;
      }
    }
  }
  return densities;
}

function evenEdges(corners, axis) {
  let [low, high] = [Infinity, -Infinity];
  for (const row of corners) {
    for (const point of row)
      [low, high] = [Math.min(low, point[axis]), Math.max(high, point[axis])];
  }
  return sequence((i) => low + ((high - low) * i) / PIXELS);
}

function sequence(edge) {
  return Array.from({ length: PIXELS + 1 }, (_, i) => edge(i));
}

function picture(densities, { breaks, colours }) {
  const stops = colours.map((hex) => hex.match(/\w\w/g).map((pair) => parseInt(pair, 16)));
  const image = new ImageData(PIXELS, PIXELS);
  densities.forEach((density, pixel) => {
    if (!(density >= breaks[0])) return;
    const step = between(breaks, density);
    const part = Math.min(
      Math.log(density / breaks[step]) / Math.log(breaks[step + 1] / breaks[step]),
      1,
    );
    for (let channel = 0; channel < 3; channel++) {
      const [from, to] = [stops[step][channel], stops[step + 1][channel]];
      image.data[4 * pixel + channel] = from + part * (to - from);
    }
    image.data[4 * pixel + 3] = 255;
  });
  return image;
}
