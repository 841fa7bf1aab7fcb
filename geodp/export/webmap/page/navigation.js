// The map itself, its buttons, and the way back to the data.

import { element } from "./dom.js";
import { dismiss, notify } from "./notices.js";

/** How many zooms further out than the whole release a visitor may go. */
const ZOOMS_OUT = 2;

export function createMap({ view, extent, title }) {
  const map = new maplibregl.Map({
    container: "map",
    style: { version: 8, sources: {}, layers: [] },
    maxZoom: 20,
    maxPitch: 0,
    dragRotate: false,
    attributionControl: false,
    fadeDuration: 0,
    locale: { "Map.Title": `Map: ${title}` },
  });
  // New tiles that replace others still on their way are reported as an error.
  map.on("error", ({ error }) => error.message === "AbortError" || console.error(error));
  map.touchZoomRotate.disableRotation();
  map.keyboard.disableRotation();
  map.addControl(new maplibregl.ScaleControl(), "bottom-right");
  map.setMinZoom(Math.max(Math.min(map.cameraForBounds(extent)?.zoom ?? 0, 15) - ZOOMS_OUT, -1));

  const home = () => goHome(map, view, true);
  element("zoom-in").onclick = () => map.zoomIn();
  element("zoom-out").onclick = () => map.zoomOut();
  element("home").onclick = home;
  element("views").hidden = false;
  map.on("mousemove", ({ lngLat }) => showCoordinates(lngLat, map.getZoom()));
  map.on("move", () => showCoordinates(map.getCenter(), map.getZoom()));
  map.on("moveend", () => {
    if (meets(map.getBounds(), extent)) dismiss("lost");
    else notify("lost", "The release does not cover this place.", "Back to the data", home);
  });
  return map;
}

export function goHome(map, view, animate) {
  const { clientWidth, clientHeight } = map.getContainer();
  const padding = Math.min(clientWidth, clientHeight) / 20;
  map.fitBounds(view, { padding, maxZoom: 17, animate, duration: 500, linear: true });
}

function meets(bounds, [west, south, east, north]) {
  const turn = 360 * Math.round((bounds.getCenter().lng - (west + east) / 2) / 360);
  const across = west + turn < bounds.getEast() && east + turn > bounds.getWest();
  return across && south < bounds.getNorth() && north > bounds.getSouth();
}

function showCoordinates(place, zoom) {
  const { lng, lat } = place.wrap();
  const degrees = (value) => `${Math.abs(value).toFixed(Math.max(Math.ceil(0.3 * zoom), 1))}°`;
  element("coordinates").textContent = `${degrees(lat)} ${lat < 0 ? "S" : "N"}, ${degrees(lng)} ${lng < 0 ? "W" : "E"}`;
}

/** Resolves once a source's tiles are on the screen, whatever other sources are waiting for. */
export async function drawn(map, source) {
  map.triggerRepaint();
  do await map.once("render");
  while (!map.isSourceLoaded(source));
}
