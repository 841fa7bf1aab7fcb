// The answer for a small square under the pointer. A single cell's would be mostly noise.

import { EMPTY } from "./backdrop.js";
import { boxRing, geoJsonPolygon, RADIANS, RADIUS_KM, tileRing } from "./geometry.js";
import { roundStep } from "./scale.js";
import { squareZoom } from "./squares.js";
import { hideTip, showTip } from "./tip.js";
import { lengthWords, shareWords } from "./words.js";

const LEAST_PIXELS = 14;
const KM_PER_DEGREE = RADIUS_KM * RADIANS;

/** `view` is the AreaView that answers. Returns a function that hides the square. */
export function addProbe(map, view) {
  map.addSource("probe", { type: "geojson", data: EMPTY });
  map.addLayer({ id: "probe", type: "line", source: "probe", paint: { "line-width": 1.5 } });
  let [wanted, waiting] = [null, false];

  function hide() {
    if (wanted) map.getSource("probe").setData(EMPTY);
    hideTip();
    wanted = null;
  }

  // One question at a time: squares that the pointer has left meanwhile are skipped.
  async function ask() {
    const [ring, { question }] = [wanted, view];
    if (waiting || !ring) return;
    waiting = true;
    const [answer] = await view.answers([ring], question).catch(() => []);
    waiting = false;
    if (ring !== wanted) return ask();
    if (!answer) return hide();
    const side = lengthWords((ring[2][1] - ring[0][1]) * KM_PER_DEGREE);
    const part = answer.covered % 1 ? `, ${shareWords(answer.covered)} covered` : "";
    showTip(map, map.project(ring[2]), view.release, question, answer, `In this ${side} square${part}`);
    map.getSource("probe").setData(geoJsonPolygon(ring));
  }

  function point({ lngLat, originalEvent }) {
    if (view.isDrawing || map.isMoving() || originalEvent.target !== map.getCanvas()) return hide();
    const ring = view.showsSquares ? tileAround(lngLat, squareZoom(map)) : squareAround(lngLat, map.getZoom());
    if (String(ring) === String(wanted)) return;
    wanted = ring;
    ask();
  }

  map.on("mousemove", point);
  map.on("mouseout", hide);
  map.on("movestart", hide);
  return hide;
}

function tileAround(place, z) {
  const { x, y } = maplibregl.MercatorCoordinate.fromLngLat(place);
  return tileRing([z, Math.floor(x * 2 ** z), Math.floor(y * 2 ** z)]);
}

function squareAround({ lng, lat }, zoom) {
  const least = ((LEAST_PIXELS * 360) / 2 ** (zoom + 9)) * KM_PER_DEGREE * Math.cos(lat * RADIANS);
  const height = roundStep(Math.max(least, 0.001)) / KM_PER_DEGREE;
  const south = height * Math.floor(lat / height);
  const width = height / Math.cos((south + height / 2) * RADIANS);
  const west = width * Math.floor(lng / width);
  return boxRing([west, south], [west + width, south + height]);
}
