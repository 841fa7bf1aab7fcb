// The density as tiles, in colours that are fitted to what is in view.

import { ABOVE_COUNTS, showStreetsThrough, stripes } from "./backdrop.js";
import { latitudeOf, RADIANS, tilesInView } from "./geometry.js";
import { showLegend } from "./legend.js";
import { drawn } from "./navigation.js";
import { failed, succeeded } from "./notices.js";
import { PIXELS } from "./pixels.js";
import { Histogram, Scale } from "./scale.js";
import { capitalised, compact, digits } from "./words.js";

const CACHED_TILES = 200;
/** The shares of the points in view that may be left blank, and that may be darkest. */
const [BLANK, DARKEST] = [0.005, 0.06];

export class DensityLayer {
  #cache = new Map();
  #shown = { slices: [], scale: null, view: "", complete: true };
  #turn = 0;
  #tileSize = devicePixelRatio > 1.4 ? 128 : 256;

  /** `source.densities(slices, z, x, y)` gives each pixel's shade per km², from the north-west. */
  constructor(map, release, source) {
    Object.assign(this, { map, release, source });
    maplibregl.addProtocol("density", async ({ url }) => {
      const { slices, scale } = this.#shown;
      const address = url.split("/").slice(-3).map(Number);
      const picture = await this.#densities(slices, address).then(
        (densities) => painted(densities, scale),
        () => this.#missing(),
      );
      return { data: await createImageBitmap(picture) };
    });
    const tiles = { type: "raster", tiles: ["density://0/{z}/{x}/{y}"], tileSize: this.#tileSize };
    const style = { layout: { visibility: "none" }, paint: { "raster-fade-duration": 0 } };
    map.addLayer({ id: "counts", type: "raster", source: tiles, ...style }, ABOVE_COUNTS);
    showStreetsThrough(map, "counts", "raster-opacity");
  }

  hide() {
    this.#turn++;
    this.map.setLayoutProperty("counts", "visibility", "none");
    this.map.getContainer().classList.remove("outdated");
    succeeded("tiles");
  }

  /** Draw the sum of some slices. The colours and their legend change together. */
  async show(slices) {
    const { map } = this;
    const [turn, before] = [++this.#turn, this.#shown];
    const same = String(slices) === String(before.slices);
    map.getContainer().classList.toggle("outdated", !same && before.slices.length > 0);
    const zoom = Math.max(Math.round(map.getZoom() + Math.log2(512 / this.#tileSize)), 0);
    const tiles = tilesInView(map, zoom);
    const loaded = await Promise.allSettled(tiles.map(({ address }) => this.#densities(slices, address)));
    if (turn !== this.#turn) return;

    const error = loaded.find(({ reason }) => reason)?.reason;
    const view = String(map.getBounds().toArray());
    const histogram = weighed(tiles, loaded);
    const stepping = view === before.view && slices.length === before.slices.length;
    const keep = stepping && before.complete && suits(before.scale, histogram);
    const scale = keep ? before.scale : (this.#fitted(histogram, slices) ?? before.scale);
    this.#shown = { slices, scale, view, complete: !error };
    if (!same || !before.complete || String(scale?.breaks) !== String(before.scale?.breaks))
      map.getSource("counts").setTiles([`density://${turn}/{z}/{x}/{y}`]);
    map.setLayoutProperty("counts", "visibility", "visible");
    map.getContainer().classList.remove("outdated");
    this.#showLegend();
    if (error) failed("tiles", error, () => this.onRetry());
    else succeeded("tiles");
    await drawn(map, "counts");
  }

  /** The top leaves room for the busiest selection of this size, so that steps can share it. */
  #fitted(histogram, slices) {
    if (!histogram.total) return null;
    const { totals, colours } = this.release;
    const sum = (values) => values.reduce((total, value) => total + Math.max(value, 1), 0);
    const busiest = sum([...totals].sort((a, b) => b - a).slice(0, slices.length));
    const room = Math.min(busiest / sum(slices.map((slice) => totals[slice])), 20);
    const high = histogram.quantile(1 - DARKEST) * room;
    return Scale.logarithmic(histogram.quantile(BLANK), high, colours);
  }

  #showLegend() {
    const { scale, complete } = this.#shown;
    const km2 = [1, 1000].find((area) => !scale || area * scale.breaks[0] >= 0.1) ?? 1e6;
    const title = `${capitalised(this.release.noun)} per ${km2 > 1 ? `${digits(km2)} ` : ""}km²`;
    const keys = {
      blank: scale ? `Under ${compact(scale.breaks[0] * km2)}, or too few to tell` : "Too few to tell",
      uncovered: this.release.coverage.partial && "Not covered",
      failed: !complete && "Not loaded",
    };
    showLegend(title, scale, keys, km2);
  }

  #densities(slices, address) {
    const key = `${slices}/${address}`;
    const tile = this.#cache.get(key) ?? this.source.densities(slices, ...address);
    this.#cache.delete(key);
    this.#cache.set(key, tile);
    if (this.#cache.size > CACHED_TILES) this.#cache.delete(this.#cache.keys().next().value);
    tile.catch(() => this.#cache.delete(key));
    return tile;
  }

  /** A tile that failed must not look like a place where nobody is. */
  #missing() {
    this.#shown.complete = false;
    return stripes(PIXELS, "#38bdb0", "#ffffffb3", -1).canvas;
  }
}

/** The points in view, by the density of their pixel. */
function weighed(tiles, loaded) {
  const histogram = new Histogram();
  tiles.forEach(({ address: [z, , y], visible }, at) => {
    const densities = loaded[at].value;
    const [left, top, right, bottom] = visible.map((part) => Math.round(part * PIXELS));
    for (let row = top; densities && row < bottom; row++) {
      const area = Math.cos(latitudeOf((y + row / PIXELS) / 2 ** z) * RADIANS) ** 2;
      for (let pixel = row * PIXELS + left; pixel < row * PIXELS + right; pixel++)
        if (densities[pixel] > 0) histogram.add(densities[pixel], densities[pixel] * area);
    }
  });
  return histogram;
}

/** Whether a scale neither hides many of the points nor gives many of them one colour. */
function suits(scale, histogram) {
  if (!scale || !histogram.total) return false;
  const [low, high] = [histogram.quantile(0.03), histogram.quantile(0.88)];
  return scale.breaks[0] <= low && high <= scale.breaks.at(-1);
}

function painted(densities, scale) {
  const image = new ImageData(PIXELS, PIXELS);
  for (let pixel = 0; scale && pixel < densities.length; pixel++) {
    if (!(densities[pixel] >= scale.breaks[0])) continue;
    image.data.set(scale.rgb(densities[pixel]), 4 * pixel);
    image.data[4 * pixel + 3] = 255;
  }
  return image;
}
