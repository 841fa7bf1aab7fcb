// A tile's densities from trees, for a static host.

import { between } from "./forest.js";
import { latitudeOf, RADIANS, RADIUS_KM } from "./geometry.js";

export const PIXELS = 256;

/** The shade per km² of each pixel of a tile, from the north-west. */
export function tileDensities(layers, mesh, z, x, y) {
  const step = 360 / (PIXELS * 2 ** z);
  const lons = sequence((i) => (x * PIXELS + i) * step - 180);
  const lats = sequence((i) => latitudeOf((y + i / PIXELS) / 2 ** z));
  const densities = new Float32Array(PIXELS ** 2);
  if (lats[0] <= mesh.extent[1] || lats[PIXELS] >= mesh.extent[3]) return densities;
  for (const turn of mesh.turns(lons[0], lons[PIXELS])) {
    const cellsOf = (mesh.linear ? onPixels : onOwnGrid)(layers, (column, row) => mesh.place(lons[column] + turn, lats[row]));
    for (let row = 0; row < PIXELS; row++) {
      const band = Math.sin(lats[row] * RADIANS) - Math.sin(lats[row + 1] * RADIANS);
      const km2 = band * step * RADIANS * RADIUS_KM ** 2;
      for (let column = 0; column < PIXELS; column++) densities[row * PIXELS + column] += cellsOf(column, row) / km2;
    }
  }
  return densities;
}

/** A function that gives each pixel's shade, where the lattice is in longitude and latitude. */
function onPixels(layers, corner) {
  const grid = painted(layers, sequence((i) => corner(i, 0)[0]), sequence((i) => corner(0, PIXELS - i)[1]));
  return (column, row) => grid[(PIXELS - 1 - row) * PIXELS + column];
}

/** The same for any other CRS, in which the trees are painted on a grid round the tile. */
function onOwnGrid(layers, corner) {
  const corners = sequence((row) => sequence((column) => corner(column, row)));
  const [xs, ys] = [0, 1].map((axis) => evenEdges(corners, axis));
  const grid = painted(layers, xs, ys);
  return (column, row) => {
    const [a, b] = [corners[row][column], corners[row][column + 1]];
    const [d, c] = [corners[row + 1][column], corners[row + 1][column + 1]];
    const [i, j] = [between(xs, (a[0] + c[0]) / 2), between(ys, (a[1] + c[1]) / 2)];
    const cells = Math.abs((c[0] - a[0]) * (d[1] - b[1]) - (c[1] - a[1]) * (d[0] - b[0])) / 2;
    return (cells * grid[j * PIXELS + i]) / ((xs[i + 1] - xs[i]) * (ys[j + 1] - ys[j]));
  };
}

function painted(layers, xs, ys) {
  const grid = new Float64Array(PIXELS ** 2);
  for (const { tree, shade } of layers) tree.paint(shade, xs, ys, grid);
  return grid;
}

function evenEdges(corners, axis) {
  let [low, high] = [Infinity, -Infinity];
  for (const row of corners)
    for (const point of row) [low, high] = [Math.min(low, point[axis]), Math.max(high, point[axis])];
  return sequence((i) => low + ((high - low) * i) / PIXELS);
}

const sequence = (edge) => Array.from({ length: PIXELS + 1 }, (_, i) => edge(i));
