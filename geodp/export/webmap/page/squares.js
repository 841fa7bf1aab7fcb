// Changes, sums and means on a map, as a grid of squares that follows the zoom.

import { ABOVE_COUNTS, EMPTY, showStreetsThrough } from "./backdrop.js";
import { blankWords, colour, legendTitle, scaleKey } from "./choropleth.js";
import { geoJsonPolygon, RADIANS, RADIUS_KM, tileRing, tilesInView } from "./geometry.js";
import { showLegend } from "./legend.js";
import { drawn } from "./navigation.js";
import { failed, succeeded } from "./notices.js";
import { lengthWords } from "./words.js";

const MOST_SQUARES = 2000;

/** The zoom whose tiles are the squares: 16 to 32 pixels wide, or more on a large screen. */
export function squareZoom(map) {
  const { clientWidth, clientHeight } = map.getContainer();
  const pixels = Math.max(Math.sqrt((clientWidth * clientHeight) / MOST_SQUARES), 16);
  return Math.max(Math.floor(map.getZoom() + Math.log2(512 / pixels)), 1);
}

export class SquareLayer {
  #turn = 0;
  #last = {};

  /** `answers(rings, question)` answers for the squares. */
  constructor(map, release, answers) {
    Object.assign(this, { map, release, answers });
    map.addSource("squares", { type: "geojson", data: EMPTY });
    const paint = { "fill-color": ["get", "colour"], "fill-outline-color": "#fff" };
    map.addLayer({ id: "squares", type: "fill", source: "squares", paint }, ABOVE_COUNTS);
    showStreetsThrough(map, "squares", "fill-opacity");
  }

  hide() {
    this.#turn++;
    if (this.#last.key) this.map.getSource("squares").setData(EMPTY);
    this.#last = {};
    succeeded("squares");
  }

  async show(question) {
    const { map, release } = this;
    const [turn, z] = [++this.#turn, squareZoom(map)];
    const rings = tilesInView(map, z).map(({ address }) => tileRing(address));
    const key = `${z} ${scaleKey(question)}`;
    let [answers, error] = [[], null];
    map.getContainer().classList.add("outdated");
    try {
      answers = await this.answers(rings, question, () => turn !== this.#turn);
    } catch (caught) {
      error = caught;
    }
    if (turn !== this.#turn) return;

    const { colours, scale } = colour(release, answers, question, key === this.#last.key ? this.#last.scale : null);
    this.#last = { key, scale };
    const features = colours.flatMap((fill, at) =>
      fill ? [{ type: "Feature", properties: { colour: fill }, geometry: geoJsonPolygon(rings[at]) }] : [],
    );
    map.getSource("squares").setData({ type: "FeatureCollection", features });
    map.getContainer().classList.remove("outdated");
    const side = ((2 * Math.PI * RADIUS_KM) / 2 ** z) * Math.cos(map.getCenter().lat * RADIANS);
    const keys = { blank: error ? "Not loaded" : blankWords(question), uncovered: release.coverage.partial && "Not covered" };
    showLegend(`${legendTitle(release, question)}, by squares of about ${lengthWords(side)}`, scale, keys);
    if (error) failed("squares", error, () => this.onRetry());
    else succeeded("squares");
    await drawn(map, "squares");
  }
}
