// The trees of a release, as packing.py writes them: where an area cuts them, and drawing them.

import { clipped, extent, signedArea } from "./geometry.js";

export class Tree {
  constructor(arrays, number, side) {
    const column = (name, Type) => new Type(words(arrays[`${number}/${name}`]).buffer);
    const [parents, x0, y0, x1, y1] = ["parents", "x0", "y0", "x1", "y1"].map((name) => column(name, Int32Array));
    const [firstChild, childCount] = [new Int32Array(parents.length), new Uint8Array(parents.length)];
    x1[0] = y1[0] = side;
    // Parents are stored as steps, and edges as distances from the parent's.
    for (let node = 1; node < parents.length; node++) {
      const parent = (parents[node] += parents[node - 1]);
      if (childCount[parent]++ === 0) firstChild[parent] = node;
      x0[node] += x0[parent];
      y0[node] += y0[parent];
      x1[node] = x1[parent] - x1[node];
      y1[node] = y1[parent] - y1[node];
    }
    Object.assign(this, { parents, x0, y0, x1, y1, firstChild, childCount });
    this.variances = column("variances", Float32Array);
    this.withinCell = column("within", Float32Array);
    this.counts = summed(Float64Array.from(column("counts", Float32Array)), parents);
    this.shades = summed(column("shades", Float32Array), parents);
  }

  /** The `part` of a node that a shape covers or, if it cuts an inner node, its `children`. */
  trace(shape, node = 0) {
    const rect = [this.x0[node], this.y0[node], this.x1[node], this.y1[node]];
    const [width, height, inner] = [rect[2] - rect[0], rect[3] - rect[1], shape.within(rect)];
    const part = inner.area / (width * height);
    if (part < 1e-14 || part > 1 - 1e-12) return { node, part: Math.round(part) };
    if (!this.childCount[node]) return { node, part, width, height };
    const children = [];
    for (let i = 0; i < this.childCount[node]; i++) children.push(this.trace(inner, this.firstChild[node] + i));
    return { node, children };
  }

  /** Add `shadeOf(node)` between ascending edges to a grid, whose first row is the southern. */
  paint(shadeOf, xs, ys, grid, node = 0) {
    const [x0, y0, x1, y1] = [this.x0[node], this.y0[node], this.x1[node], this.y1[node]];
    const [columns, rows] = [xs.length - 1, ys.length - 1];
    if (!this.shades[node] || x1 <= xs[0] || y1 <= ys[0] || x0 >= xs[columns] || y0 >= ys[rows]) return;
    const [left, bottom] = [between(xs, x0), between(ys, y0)];
    const inOnePixel = x0 >= xs[0] && y0 >= ys[0] && x1 <= xs[left + 1] && y1 <= ys[bottom + 1];
    if (this.childCount[node] && !inOnePixel) {
      for (let i = 0; i < this.childCount[node]; i++) this.paint(shadeOf, xs, ys, grid, this.firstChild[node] + i);
      return;
    }
    const density = shadeOf(node) / ((x1 - x0) * (y1 - y0));
    for (let row = bottom; row < rows && ys[row] < y1; row++) {
      const strip = density * (Math.min(y1, ys[row + 1]) - Math.max(y0, ys[row]));
      for (let column = left; column < columns && xs[column] < x1; column++) {
        const width = Math.min(x1, xs[column + 1]) - Math.max(x0, xs[column]);
        grid[row * columns + column] += strip * width;
      }
    }
  }
}

/** How one tree's counts divide among slices. Each node has the `row` of shares above it. */
export class Profiles {
  constructor(arrays, tree) {
    const { nodes, precisions, clumping } = arrays;
    const rows = new Int32Array(tree.parents.length);
    nodes.forEach((node, row) => (rows[node] = row));
    for (let node = 1; node < rows.length; node++) rows[node] ||= rows[tree.parents[node]];
    const above = nodes.map((node) => rows[tree.parents[node]]);
    Object.assign(this, { nodes, precisions, clumping, rows, above });
    this.table = new Float32Array(words(arrays.shares).buffer);
  }

  /** The share that some slices have of each row. */
  shares(slices) {
    const shares = new Float64Array(this.nodes.length);
    for (const slice of slices)
      for (let row = 0; row < shares.length; row++) shares[row] += this.table[slice * shares.length + row];
    return shares.map((share) => Math.min(share, 1));
  }

  /** A function that gives, for a node, the sum over its leaves of `values` times their shares. */
  blend(values, shares) {
    const { nodes, rows, above } = this;
    const totals = shares.map((share, row) => share * values[nodes[row]]);
    for (let row = nodes.length - 1; row > 0; row--)
      totals[above[row]] += totals[row] - shares[above[row]] * values[nodes[row]];
    return (node) => (nodes[rows[node]] === node ? totals[rows[node]] : shares[rows[node]] * values[node]);
  }
}

/** Disjoint rings as a shape to trace: one with an `area`, and a part `within` a rectangle. */
export function shapeOf(rings) {
  const bounds = extent(rings.flat());
  const [box, shape] = [boxShape(bounds), ringsShape(rings)];
  return { ...(shape.area >= (1 - 1e-12) * box.area ? box : shape), extent: bounds };
}

function ringsShape(rings) {
  const area = rings.reduce((sum, ring) => sum + Math.abs(signedArea(ring)), 0);
  return { area, within: (rect) => ringsShape(rings.map((ring) => clipped(ring, rect))) };
}

function boxShape([west, south, east, north]) {
  const area = Math.max(east - west, 0) * Math.max(north - south, 0);
  const within = ([x0, y0, x1, y1]) =>
    boxShape([Math.max(west, x0), Math.max(south, y0), Math.min(east, x1), Math.min(north, y1)]);
  return { area, within };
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

/** 32-bit words from their four planes of bytes. */
export function words(planes) {
  const joined = new Int32Array(planes.length / 4);
  for (let byte = 0; byte < 4; byte++) {
    const plane = planes.subarray(byte * joined.length);
    for (let at = 0; at < joined.length; at++) joined[at] |= plane[at] << (8 * byte);
  }
  return joined;
}

function summed(values, parents) {
  for (let node = values.length - 1; node > 0; node--) values[parents[node]] += values[node];
  return values;
}
