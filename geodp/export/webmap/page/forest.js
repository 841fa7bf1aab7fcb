// The trees of a release, as site.py packs them: counting in polygons, and drawing on grids.

import { area, clipped } from "./geometry.js";

const COLUMNS = 9;

export class Tree {
  static bytes = (nodes) => 4 * COLUMNS * nodes;

  constructor(bytes, side) {
    const nodes = bytes.length / Tree.bytes(1);
    const columns = Array.from({ length: COLUMNS }, (_, i) => words(bytes, i, nodes));
    const [parents, x0, y0, x1, y1] = columns;
    const [counts, shades, variances, withinCell] = columns
      .slice(5)
      .map((column) => new Float32Array(column.buffer));
    const firstChild = new Int32Array(nodes);
    const childCount = new Uint8Array(nodes);
    x1[0] = y1[0] = side;
    // Parents are stored as steps, and edges as distances from the parent's.
    for (let node = 1; node < nodes; node++) {
      const parent = (parents[node] += parents[node - 1]);
      if (childCount[parent]++ === 0) firstChild[parent] = node;
      x0[node] += x0[parent];
      y0[node] += y0[parent];
      x1[node] = x1[parent] - x1[node];
      y1[node] = y1[parent] - y1[node];
    }
    Object.assign(this, { x0, y0, x1, y1, variances, withinCell, firstChild, childCount, shades });
    this.counts = Float64Array.from(counts);
    for (let node = nodes - 1; node > 0; node--) {
      this.counts[parents[node]] += this.counts[node];
      shades[parents[node]] += shades[node];
    }
  }

  /** For disjoint rings: the rows of box_sums in release/queries/traversal.py. */
  moments(rings, { peakDeviations, grid, widestStrip }) {
    let [count, variance, cut, strip, peak] = [0, 0, 0, 0, 0];
    // Returns the share of a node's own error that falls inside the rings.
    const visit = (node, outer) => {
      const rect = [this.x0[node], this.y0[node], this.x1[node], this.y1[node]];
      const inner = outer.map((ring) => clipped(ring, rect));
      const covered = inner.reduce((sum, ring) => sum + area(ring), 0);
      const part = Math.min(covered / ((rect[2] - rect[0]) * (rect[3] - rect[1])), 1);
      if (!this.childCount[node] || part < 1e-14 || part > 1 - 1e-12) {
        count += part * this.counts[node];
        variance += part * (1 - part) * this.withinCell[node];
        if (part >= 1e-14 && part <= 1 - 1e-12) {
          const noise = peakDeviations * Math.sqrt(this.variances[node]);
          const lines = (grid[0] / (rect[2] - rect[0]) + grid[1] / (rect[3] - rect[1])) / 4;
          cut += this.counts[node];
          strip += this.counts[node] * Math.min(lines, widestStrip);
          peak = Math.max(peak, Math.max(this.counts[node], 0) + noise);
        }
        return part;
      }
      let [weight, mean, square] = [0, 0, 0];
      const first = this.firstChild[node];
      for (let child = first; child < first + this.childCount[node]; child++) {
        const share = visit(child, inner);
        weight += this.variances[child];
        mean += this.variances[child] * share;
        square += this.variances[child] * share ** 2;
      }
      variance += Math.max(square - mean ** 2 / weight, 0);
      return mean / weight;
    };
    const share = visit(0, rings);
    return [count, variance + this.variances[0] * share ** 2, cut, strip, peak ** 2];
  }

  /** Add the shades between ascending edges to a grid, whose first row is the southern. */
  paint(xs, ys, grid, node = 0) {
    const shade = this.shades[node];
    const [x0, y0, x1, y1] = [this.x0[node], this.y0[node], this.x1[node], this.y1[node]];
    const [columns, rows] = [xs.length - 1, ys.length - 1];
    if (!shade || x1 <= xs[0] || y1 <= ys[0] || x0 >= xs[columns] || y0 >= ys[rows]) return;
    const [left, bottom] = [between(xs, x0), between(ys, y0)];
    const tiny = 2 * (x1 - x0) < xs[1] - xs[0] && 2 * (y1 - y0) < ys[bottom + 1] - ys[bottom];
    if (this.childCount[node] && !tiny) {
      for (let i = 0; i < this.childCount[node]; i++) {
        this.paint(xs, ys, grid, this.firstChild[node] + i);
      }
      return;
    }
    const density = shade / ((x1 - x0) * (y1 - y0));
    for (let row = bottom; row < rows && ys[row] < y1; row++) {
      const strip = density * (Math.min(y1, ys[row + 1]) - Math.max(y0, ys[row]));
      for (let column = left; column < columns && xs[column] < x1; column++) {
        const width = Math.min(x1, xs[column + 1]) - Math.max(x0, xs[column]);
        grid[row * columns + column] += strip * width;
      }
    }
  }
}

/** The index of the interval between ascending edges that holds a value, or of the nearest. */
export function between(edges, value) {
  let [low, high] = [0, edges.length - 1];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (edges[middle] <= value) low = middle;
    else high = middle;
  }
  return low;
}

function words(bytes, column, nodes) {
  const joined = new Int32Array(nodes);
  for (let byte = 0; byte < 4; byte++) {
    const plane = bytes.subarray((4 * column + byte) * nodes);
    for (let node = 0; node < nodes; node++) joined[node] |= plane[node] << (8 * byte);
  }
  return joined;
}
