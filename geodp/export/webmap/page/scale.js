// Which colour stands for which value.

const MOST_BREAKS = 8;
const FALL_TO_RISE = ["#17508f", "#4a90c8", "#b3d3e8", "#f4f1ec", "#f8c49a", "#e2713c", "#9c2410"];

/** The least of 1, 2, 5, 10, 20 and so on that is not below a value. */
export function roundStep(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 5, 10].find((step) => step * power >= value * (1 - 1e-12));
}

/** Round values, evenly spaced along a ramp of colours. */
export class Scale {
  constructor(breaks, colours, transform = (value) => value) {
    Object.assign(this, { breaks, colours, transform, places: breaks.map(transform) });
    const stops = colours.map((hex) => hex.match(/\w\w/g).map((pair) => parseInt(pair, 16)));
    this.palette = Array.from({ length: 256 }, (_, level) => {
      const at = (level / 255) * (stops.length - 1);
      const first = Math.min(Math.floor(at), stops.length - 2);
      return stops[first].map((from, i) => Math.round(from + (at - first) * (stops[first + 1][i] - from)));
    });
  }

  static logarithmic(low, high, colours) {
    low = Math.min(low, high / 10);
    const [first, last] = [Math.floor(Math.log10(low)), Math.ceil(Math.log10(high))];
    const stride = Math.ceil((last - first) / (MOST_BREAKS - 1));
    const options = [[1, 2, 5], [1, 3], [1]].map((steps) => {
      const all = [];
      for (let power = first; power < last + stride; power += stride)
        all.push(...steps.map((step) => Number(`${step}e${power}`)));
      return all.filter((_, at) => !(all[at + 1] <= low) && !(all[at - 1] >= high));
    });
    const breaks = options.find((each) => stride === 1 && each.length <= MOST_BREAKS);
    return new Scale(breaks ?? trimmed(options.at(-1), low, high), colours, Math.log);
  }

  static linear(low, high, colours) {
    const step = roundStep((high - low || Math.abs(high) || 1) / (MOST_BREAKS - 2));
    const first = Math.floor(low / step);
    const length = Math.max(Math.ceil(high / step) - first, 1) + 1;
    return new Scale(Array.from({ length }, (_, at) => (first + at) * step), colours);
  }

  /** For changes of up to `most` either way, with more colours for the small ones. */
  static diverging(most) {
    const rises = [16, 4, 1].map((part) => roundStep(most / part));
    return new Scale([...rises.map((value) => -value).reverse(), 0, ...rises], FALL_TO_RISE);
  }

  /** Red, green and blue. Values beyond the breaks take the colour at that end. */
  rgb(value) {
    const { breaks, places } = this;
    const place = this.transform(Math.min(Math.max(value, breaks[0]), breaks.at(-1)));
    let step = 0;
    while (place > places[step + 1]) step++;
    const part = (place - places[step]) / (places[step + 1] - places[step]);
    return this.palette[Math.round((255 * (step + part)) / (breaks.length - 1))];
  }
}

/** Whole powers of ten beyond the values would leave the colours at each end unused. */
function trimmed(powers, low, high) {
  const [bottom, top] = [Number((1 / roundStep(1 / low)).toPrecision(1)), roundStep(high)];
  return [bottom, ...powers.filter((power) => power > 3 * bottom && 3 * power < top), top];
}

const BINS_PER_DECADE = 20;

/** How much of some total lies at each positive value, to within 12%. */
export class Histogram {
  #bins = new Map();
  total = 0;

  add(value, weight) {
    const bin = Math.floor(BINS_PER_DECADE * Math.log10(value));
    this.#bins.set(bin, (this.#bins.get(bin) ?? 0) + weight);
    this.total += weight;
  }

  quantile(share) {
    let left = share * this.total;
    const bins = [...this.#bins].sort(([a], [b]) => a - b);
    const [bin] = bins.find(([, weight]) => (left -= weight) <= 0) ?? bins.at(-1);
    return 10 ** ((bin + Math.round(share)) / BINS_PER_DECADE);
  }
}
