// What tells a visitor where they are: coasts, borders, names, outlines, and a street map.

import { element, press } from "./dom.js";
import { drawn } from "./navigation.js";
import { fetched, json } from "./network.js";
import { dismiss, failed, notify, succeeded } from "./notices.js";

export const EMPTY = { type: "FeatureCollection", features: [] };
/** The counts are drawn beneath this layer. */
export const ABOVE_COUNTS = "uncovered";

const [LAND, WATER] = ["#fafaf8", "#d5e3ec"];
const LABELS = {
  city: { font: "600 13px", colour: "#252b38" },
  town: { font: "500 11.5px", colour: "#3c4454" },
  own: { font: "italic 500 11.5px", colour: "#1f3f6e" },
};

export function addBackdrop(map, release) {
  map.addLayer({ id: "land", type: "background", paint: { "background-color": LAND } });
  map.addSource("backdrop", { type: "geojson", data: EMPTY, maxzoom: 16 });
  map.addSource("coverage", { type: "geojson", data: release.coverage.drawn });
  const add = (id, type, source, kinds, style) =>
    map.addLayer({ id, type, source, filter: ["in", ["get", "kind"], ["literal", kinds]], ...style });
  const line = (colour, width, more) => ({ paint: { "line-color": colour, "line-width": width, ...more } });
  // Close up, a coast would be seen to run through the wrong streets, so it fades away.
  const fading = ["interpolate", ["linear"], ["zoom"], release.coastZoom, 1, release.coastZoom + 1.5, 0];

  add("shores", "fill", "backdrop", ["land", "water"], {
    layout: { "fill-sort-key": ["get", "order"] },
    paint: { "fill-color": ["match", ["get", "kind"], "land", LAND, WATER], "fill-antialias": false },
  });
  add("rivers", "line", "backdrop", ["river"], line(WATER, 1.5));
  const veil = ["interpolate", ["linear"], ["zoom"], release.coastZoom, 0, release.coastZoom + 1.5, 1];
  map.addLayer({ id: "veil", type: "background", paint: { "background-color": LAND, "background-opacity": veil } });
  // Any street map goes just beneath this, and the figures just above.
  map.addLayer({ id: "floor", type: "background", layout: { visibility: "none" } });
  map.addImage("hatching", stripes(8, "#59617333", "#8b93a11f", 1).getImageData(0, 0, 8, 8));
  add(ABOVE_COUNTS, "fill", "coverage", ["uncovered"], { paint: { "fill-pattern": "hatching" } });
  if (release.coverage.partial && !release.zones) add("edge", "line", "coverage", ["covered"], line("#7b8391", 1));
  const dashes = { "line-opacity": fading, "line-dasharray": [4, 3] };
  add("coast", "line", "backdrop", ["coast"], line("#3f668566", 0.7, { "line-opacity": fading }));
  add("states", "line", "backdrop", ["state"], line("#6c728055", 0.7, dashes));
  add("countries", "line", "backdrop", ["country"], line("#6c728099", 0.8, { "line-opacity": fading }));
  add("outlines", "line", "backdrop", ["outline"], line("#1f3f6e99", 1));
  addLabels(map, "labels", "backdrop");
  map.on("styleimagemissing", ({ id }) => map.addImage(id, lettering(id), { pixelRatio: 2 }));
  if (release.streets) offerStreets(map, release.streets);
  showCredits(null);
  return loadBackdrop(map);
}

/** Names, from points with a `kind`, a `name`, the `zoom` at which they appear and an `order`. */
export function addLabels(map, id, source) {
  const layout = {
    // Drawn as pictures in the browser's own fonts, which cover every script and need no download.
    "icon-image": ["concat", ["get", "kind"], ":", ["get", "name"]],
    "icon-padding": 9,
    "symbol-sort-key": ["get", "order"],
  };
  const filter = ["all", ["has", "name"], [">=", ["zoom"], ["get", "zoom"]]];
  map.addLayer({ id, type: "symbol", source, filter, layout });
}

/** A canvas of diagonal stripes, which rise to the right if `slope` is 1. */
export function stripes(size, colour, background, slope) {
  const pen = new OffscreenCanvas(size, size).getContext("2d");
  pen.fillStyle = background;
  pen.fillRect(0, 0, size, size);
  pen.strokeStyle = colour;
  for (let x = -size; x <= 2 * size; x += 8) {
    pen.moveTo(x, size);
    pen.lineTo(x + slope * size, 0);
  }
  pen.stroke();
  return pen;
}

async function loadBackdrop(map) {
  try {
    const { features } = await json("backdrop.json");
    map.getSource("backdrop").setData({ ...EMPTY, features: [...features, coastline(features)] });
    succeeded("backdrop");
    await drawn(map, "backdrop");
  } catch (error) {
    failed("backdrop", error, () => loadBackdrop(map));
  }
}

/** The edges of the detailed land and lakes, but for those along which they were cut out. */
function coastline(features) {
  const [sea, ...shores] = features.filter(({ properties }) => properties.detailed);
  const cuts = [0, 1].map((axis) => new Set(sea.geometry.coordinates.flat(Infinity).filter((_, at) => at % 2 === axis)));
  const isCut = (from, to) => cuts.some((edges, axis) => from[axis] === to[axis] && edges.has(to[axis]));
  const lines = shores.flatMap(({ geometry }) => geometry.coordinates.flat()).flatMap((ring) => {
    const runs = [[]];
    ring.forEach((point, at) => (at && isCut(ring[at - 1], point) ? runs.push([point]) : runs.at(-1).push(point)));
    return runs.filter((run) => run.length > 1);
  });
  return { type: "Feature", properties: { kind: "coast" }, geometry: { type: "MultiLineString", coordinates: lines } };
}

function lettering(id) {
  const [kind, ...parts] = id.split(":");
  const [name, { font, colour }] = [parts.join(":"), LABELS[kind]];
  const canvas = new OffscreenCanvas(1, 36);
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  const style = { font: `${font} ${getComputedStyle(document.body).fontFamily}`, lineJoin: "round" };
  canvas.width = 2 * Math.ceil(Object.assign(pen, style).measureText(name).width) + 12;
  Object.assign(pen, style, { lineWidth: 3, strokeStyle: "#ffffffd9", fillStyle: colour }).scale(2, 2);
  pen.strokeText(name, 3, 13);
  pen.fillText(name, 3, 13);
  return pen.getImageData(0, 0, canvas.width, canvas.height);
}

/** Nothing is asked of the provider until the street map is switched on. */
function offerStreets(map, { url, host, credit, max_zoom: maxzoom, shown }) {
  const button = element("streets");
  // With room for every request, tiles that hang cannot keep the counts waiting.
  maplibregl.setMaxParallelImageRequests(1024);
  maplibregl.config.MAX_PARALLEL_IMAGE_REQUESTS_PER_FRAME = 1024;
  maplibregl.addProtocol("streets", async (request) => {
    try {
      const response = await fetched(request.url.slice("streets://".length));
      return { data: await createImageBitmap(await response.blob()) };
    } catch {
      const text = `Some of the street map did not arrive from ${host}. The counts are not affected.`;
      if (map.getLayer("streets")) notify("streets", text, "Switch it off", () => show(false));
      return { data: await createImageBitmap(new ImageData(256, 256)) };
    }
  });

  function show(on) {
    press(button, on);
    showCredits(on && credit);
    dismiss("streets");
    if (on) {
      const source = { type: "raster", tiles: [`streets://${url}`], tileSize: 256, maxzoom };
      // In grey, so that every colour on the map is a figure.
      map.addLayer({ id: "streets", type: "raster", source, paint: { "raster-saturation": -1 } }, "floor");
    } else if (map.getLayer("streets")) map.removeLayer("streets").removeSource("streets");
    map.fire("streets");
  }
  button.onclick = () => show(!map.getLayer("streets"));
  button.title = `Street map, from ${host}`;
  button.hidden = false;
  element("street-note").textContent = `With the street map on, ${host} sees where you look.`;
  queueMicrotask(() => show(shown));
}

/** Keep a layer of figures a little transparent while there are streets beneath. */
export function showStreetsThrough(map, layer, property) {
  const update = () => map.setPaintProperty(layer, property, map.getLayer("streets") ? 0.72 : 1);
  map.on("streets", update);
  update();
}

function showCredits(streets) {
  element("attribution").textContent = [streets, "GSHHG, GeoNames"].filter(Boolean).join(" · ");
}
