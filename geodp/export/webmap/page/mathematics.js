// The estimates and intervals that the browser works out. Each function mirrors the Python that
// it names, in geodp/release, where it is explained. tests/serve/page/test_agreement.py holds the
// two to the same answers. `terms` are the release's constants, from terms.py.

const { abs, hypot, max, min, sqrt } = Math;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const clamp = (value, low, high) => min(max(value, low), high);

// Maps. A layer gives each node of a tree a `count`, a `variance` and a `within`-cell variance.

/** slice_sums.summable: the layers of some slices that each have a tree. */
export function summable(trees, { correlations }) {
  const weights = trees.map((tree) => sqrt(max(tree.counts[0], 1)));
  const whole = sum(weights);
  return trees.map((tree, at) => {
    const [noise, within] = correlations.map((rho) => 1 + rho * (whole / weights[at] - 1));
    return {
      tree,
      count: (node) => tree.counts[node],
      variance: (node) => noise * tree.variances[node],
      within: (node) => within * tree.withinCell[node],
    };
  });
}

/** profiles.Profiles.tree_of: the layer of `chosen` slices, which have these `shares` by row. */
export function shared(tree, profiles, shares, chosen, terms) {
  const even = chosen / terms.sliceCount;
  const share = (node) => shares[profiles.rows[node]];
  const sizeOf = (node) => max(tree.counts[node], 0) + sqrt(tree.variances[node]);
  const spreadOf = (node) =>
    (1 - terms.evenWeight) * share(node) * (1 - share(node)) + terms.evenWeight * even * (1 - even);
  const scatterOf = (node) => terms.scatter + profiles.clumping[profiles.rows[node]] * sqrt(sizeOf(node));
  const gapOf = (row) => (row ? shares[row] - shares[profiles.above[row]] : 0);
  function venues(row) {
    while (row && !profiles.precisions[row]) row = profiles.above[row];
    const [cell, gap] = [profiles.nodes[row], gapOf(row)];
    return terms.venueWeight * max(gap ** 2 * sizeOf(cell) - spreadOf(cell) * scatterOf(cell), 0);
  }
  function own(node) {
    if (even === 1) return 0;
    const [row, size, spread] = [profiles.rows[node], sizeOf(node), spreadOf(node)];
    const scatter = size * scatterOf(node);
    const prior = spread * (scatter + terms.drift * spread * size ** 2);
    const hasRow = profiles.nodes[row] === node;
    const precision = hasRow ? profiles.precisions[row] : 0;
    const shrunk = hasRow ? (terms.shrinkage * gapOf(row) * size) ** 2 : 0;
    if (!precision) return shrunk + prior + size * min(venues(row), size);
    const single = scatter / terms.sliceCount;
    const odds = single * precision;
    return shrunk + (prior + chosen * (1 - even) * single * odds) / (1 + odds) ** 2;
  }
  return {
    tree,
    count: profiles.blend(tree.counts, shares),
    variance: (node) => share(node) ** 2 * tree.variances[node] + own(node),
    within: (node) => share(node) ** 2 * tree.withinCell[node] + own(node),
  };
}

/** queries/polygons.py and intervals.py: the answer for some layers, from each one's trace. */
export function mapAnswer(layers, traces, stripWeight, terms) {
  let [count, variance, cut, strip, squaredPeak] = [0, 0, 0, 0, 0];
  layers.forEach((layer, at) => {
    let peak = 0;
    // Returns the share of a node's own error that falls inside the area.
    function visit({ node, part, width, height, children }) {
      if (!children) {
        if (part > 0) count += part * layer.count(node);
        if (part === 0 || part === 1) return part;
        variance += part * (1 - part) * layer.within(node);
        cut += layer.count(node);
        strip += layer.count(node) * min((terms.grid[0] / width + terms.grid[1] / height) / 4, terms.widestStrip);
        peak = max(peak, max(layer.count(node), 0) + terms.peakDeviations * sqrt(layer.variance(node)));
        return part;
      }
      let [weight, mean, square] = [0, 0, 0];
      for (const child of children) {
        const [share, own] = [visit(child), max(layer.variance(child.node), 1e-30)];
        [weight, mean, square] = [weight + own, mean + own * share, square + own * share ** 2];
      }
      variance += max(square - mean ** 2 / weight, 0);
      return mean / weight;
    }
    const share = visit(traces[at]);
    variance += layer.variance(0) * share ** 2;
    squaredPeak += peak ** 2;
  });
  variance += (stripWeight * strip) ** 2;
  const edge = max(cut, 0) ** 2 / max(cut, count, 1e-100);
  const reach = sqrt(squaredPeak) + edge;
  const margin = terms.quantile * sqrt(variance);
  const further = terms.quantile * sqrt(rescalingVariance(count, terms));
  const haunt = reach > 1e-6 && terms.rescaling ? terms.quantile ** 2 * terms.rescaling.clumping : 0;
  return {
    count,
    low: max(count - hypot(max(margin, terms.spillWeight * edge), further), min(count, 0)),
    high: max(count + hypot(max(margin, reach + haunt), further), 0),
    too_fine: count < margin && 2 * margin < reach && reach > 1e-6,
  };
}

/** map_values.ValueAnswerer.figures, from an area's answer and the cells that it meets. */
export function valueAnswer({ count, low, high }, cells, terms) {
  const added = (figure) => sum(cells.map((cell) => cell.part * figure(cell)));
  const rows = max(added((cell) => cell.counts), 1e-300);
  const position = rows > 1e-300 ? added((cell) => cell.values) / rows : 0.5;
  const [noisyLow, noisyHigh] = [0, 1].map((part) => added((cell) => cell.parts[part]));
  const ends = positionRange(noisyLow + noisyHigh, noisyHigh, added((cell) => cell.part * cell.variance), terms);
  const cuts = cells.map(({ part, counts, values }) => {
    const [own, mean] = [part * counts, values / max(counts, 1e-300)];
    return max((1 - part) * mean * (1 - mean) * own * (terms.partVariance * own + terms.rowVariance), 0);
  });
  const widened = (gap) => hypot(max(gap, 0), (terms.quantile * sqrt(sum(cuts))) / rows);
  const [least, most] = terms.valueRange;
  const positions = [position, position - widened(position - ends[0]), position + widened(ends[1] - position)];
  const [mean, mean_low, mean_high] = positions.map((at) => least + (most - least) * clamp(at, 0, 1));
  const [total, fewer, more] = [mean * count, mean * (low - count), mean * (high - count)];
  const below = hypot(min(fewer, more), high * (mean - mean_low));
  const above = hypot(max(fewer, more), high * (mean_high - mean));
  return {
    sum: total,
    sum_low: max(total - below, min(least * low, least * high, total)),
    sum_high: min(total + above, max(most * low, most * high, total)),
    ...{ mean: count >= terms.fewestForMean ? mean : null, mean_low, mean_high },
  };
}

/** rounding.Rounding._on_line, for one coordinate. */
function isOnLine(at, axis, { grid, gridOrigin, side }) {
  const lines = at / grid[axis] + gridOrigin[axis];
  return at > 0 && at < side - 2e-7 && at % 1 !== 0 && abs(lines - Math.round(lines)) < 1e-5;
}

/** rounding.Rounding.unsettled, for rings on the lattice. */
export function unsettled(rings, terms) {
  const moved = (at, axis) => {
    const line = Math.round(at);
    const isBoth = abs(at - line) < 1e-7 && isOnLine(line - 1e-7, axis, terms);
    // Further than in Python, since a trace takes a corner that thin for nothing.
    return isBoth ? line - 5e-6 * terms.grid[axis] : at;
  };
  return terms.inexact ? rings.map((ring) => ring.map((point) => point.map(moved))) : rings;
}

/** rounding.Rounding.of_outlines, for rings on the lattice. */
export function stripWeight(rings, terms) {
  let [whole, straight, weight] = [0, 0, terms.offLine];
  for (const ring of rings) {
    ring.forEach((from, at) => {
      const [dx, dy] = ring[(at + 1) % ring.length].map((to, axis) => abs(to - from[axis]));
      whole += max(dx, dy);
      if (!(min(dx, dy) < 1e-3 * max(dx, dy))) return;
      straight += max(dx, dy);
      const axis = Number(dx > dy);
      if (isOnLine(from[axis], axis, terms)) weight = terms.onLine;
    });
  }
  return whole ? (weight * straight) / whole : 0;
}

/** intervals.rescaling_variance */
function rescalingVariance(count, { factor, rescaling }) {
  if (!rescaling) return 0;
  const { clumping, drift, total, error } = rescaling;
  const exposed = abs(count) * max(1 - abs(count) / total, 0);
  return abs(count) * (factor - 1) + exposed * clumping + (exposed * drift) ** 2 + (error * count) ** 2;
}

/** domain/manifest.Manifest.of_slices: the terms of some slices of a combined release. */
export function termsOf(slices, terms) {
  const builds = terms.rescaling?.builds.filter((build) => build.slices.some((slice) => slices.includes(slice)));
  if (!builds?.length) return terms;
  return { ...terms, rescaling: { ...terms.rescaling, error: sum(builds.map(({ error }) => error)) / builds.length } };
}

// Tables.

/** zone_table.ZoneTable._figures, from sums over `entries` of the estimates and the noisy parts. */
export function tableAnswer({ counts, values, parts, entries }, terms) {
  const [variance, rows] = [entries * terms.variance, sum(parts)];
  const [count, lowest, high] = scaledUp(counts, rows, countMargin(parts.length * variance, terms), counts, 1, terms);
  const low = max(lowest, 0);
  if (!terms.valueRange) return { count, low, high };
  const [least, most] = terms.valueRange;
  const position = values / max(counts, 1e-300);
  const mean = least + (most - least) * position;
  const margin = terms.quantile * sqrt(variance) * hypot(least, most);
  const total = scaledUp(mean * counts, least * parts[0] + most * parts[1], margin, counts, abs(mean), terms);
  const ends = positionRange(rows, parts[1], variance, terms);
  return {
    ...{ count, low, high, sum: total[0] },
    sum_low: max(total[1], min(least * low, least * high)),
    sum_high: min(total[2], max(most * low, most * high)),
    mean: count >= terms.fewestForMean ? mean : null,
    mean_low: least + (most - least) * min(ends[0], position),
    mean_high: least + (most - least) * max(ends[1], position),
  };
}

/** table_estimate.Sums.count_range */
function countMargin(variance, { quantile, whole, level }) {
  const margin = quantile * sqrt(variance);
  if (!whole) return margin;
  const ratio = max(variance / (variance + 1 + sqrt(2 * variance + 1)), 1e-300);
  const steps = Math.ceil(Math.log(((1 - level) * (1 + ratio)) / 2) / Math.log(ratio) - 1);
  return max(Math.ceil(margin - 0.5), steps) + 1e-6;
}

/** table_estimate.Sums.position_range */
function positionRange(rows, high, variance, { quantile, factor }) {
  let ends = [0, 1];
  for (let round = 0; rows > 0 && round < 3; round++) {
    const [extreme, central] = [max(...ends.map((end) => abs(end - 0.5))), clamp(0.5, ...ends)];
    const sampling = rows * (1 - 1 / factor) * central * (1 - central);
    const margin = quantile * sqrt(variance * (0.5 + 2 * extreme ** 2) + sampling);
    ends = [high - margin, high + margin].map((end) => clamp(end / rows, 0, 1));
  }
  return ends;
}

/** table_estimate.scaled_up, for an interval of `middle` ± `margin`. */
function scaledUp(estimate, middle, margin, rows, perRow, terms) {
  const { factor, quantile } = terms;
  const further = quantile * perRow * sqrt(rescalingVariance(rows * factor, terms));
  const sides = [estimate - middle + margin, middle + margin - estimate];
  const [below, above] = sides.map((side) => hypot(max(side, 0) * factor, further));
  return [estimate * factor, estimate * factor - below, estimate * factor + above];
}

// Change.

/** change._opposition, for two lists of slices of a release whose `pooling` may be null. */
export function opposition(sides, pooling) {
  if (!pooling) return 0;
  const [one, other] = sides.map((slices) => {
    const share = max(slices.length / pooling.sliceCount, sum(slices.map((slice) => pooling.shares[slice])));
    return share / max(1 - share, 1e-9);
  });
  return min(sqrt(one * other), 1);
}

/** change._difference_range, for figures `{value, low, high}`. A table's are `centred` elsewhere. */
export function difference(after, before, opposed, centred) {
  const together = (one, other) => sqrt(one ** 2 + other ** 2 + 2 * opposed * one * other);
  const [late, early] = [after, before].map(({ value, low, high }) => (centred ? (low + high) / 2 : value));
  const value = after.value - before.value;
  return {
    value,
    low: min(late - early - together(late - after.low, before.high - early), value),
    high: max(late - early + together(after.high - late, early - before.low), value),
  };
}
