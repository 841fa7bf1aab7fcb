// A table's zones on the map: their colours, names, the picked one, and lines for its flows.

import { ABOVE_COUNTS, addLabels, EMPTY, showStreetsThrough } from "./backdrop.js";

const [BLANK, BORDER, PICKED] = ["#8b93a130", "#4a426066", "#0b5cc2"];
const FILL = ["to-color", ["coalesce", ["feature-state", "colour"], BLANK]];
const ROUND = { "line-cap": "round", "line-join": "round" };

const feature = (geometry, id, properties) => ({ type: "Feature", id, geometry, properties });
const point = (coordinates) => coordinates && { type: "Point", coordinates };
const source = (features) => ({ type: "geojson", data: { ...EMPTY, features } });

/** Zones go by their position. `marks` says whether they are "areas", "lines" or "points". */
export class ZoneShapes {
  constructor(map, { zones, shapes }, marks) {
    Object.assign(this, { map, zones, sources: marks === "points" ? ["zones", "dots"] : ["zones"] });
    const names = zones.flatMap(({ centre, name, zoom }, at) =>
      zoom === null ? [] : [feature(point(centre), at, { kind: "own", name, zoom, order: zoom - 99 })],
    );
    map.addSource("zones", { ...source(shapes.map((shape, at) => feature(shape, at))), tolerance: 0.2 });
    map.addSource("dots", source(marks === "points" ? zones.map(({ centre }, at) => feature(point(centre), at)) : []));
    map.addSource("zone-names", source(names));
    map.addSource("flows", source([]));

    map.addLayer({ id: "zones", type: "fill", source: "zones", paint: { "fill-color": FILL } }, ABOVE_COUNTS);
    showStreetsThrough(map, "zones", "fill-opacity");
    const line = (id, source, colour, width) => {
      const paint = { "line-color": colour, "line-width": width };
      map.addLayer({ id, type: "line", source, layout: ROUND, paint }, "labels");
    };
    const dot = (id, colour, edge, width) => {
      const paint = { "circle-color": colour, "circle-stroke-color": edge, "circle-stroke-width": width };
      map.addLayer({ id, type: "circle", source: "dots", paint }, "labels");
    };
    line("zone-borders", "zones", BORDER, zones.length > 1000 ? 0.15 : 0.5);
    // The few metres round a street or a dock would be too small to see.
    if (marks === "lines") line("thick", "zones", FILL, 3);
    line("flows-halo", "flows", "#ffffffcc", ["+", ["get", "width"], 2]);
    line("flows", "flows", PICKED, ["get", "width"]);
    line("picked-halo", "zones", "#fff", 5);
    line("picked", "zones", PICKED, 2.5);
    dot("dots", FILL, BORDER, 1);
    dot("picked-dot", FILL, PICKED, 3);
    addLabels(map, "zone-names", "zone-names");
  }

  /** Each zone's CSS colour, or null for grey. */
  paint(colours) {
    for (const source of this.sources)
      this.zones.forEach((_, id) => this.map.setFeatureState({ source, id }, { colour: colours[id] ?? null }));
  }

  outline(zone) {
    for (const id of ["picked-halo", "picked", "picked-dot"]) this.map.setFilter(id, ["==", ["id"], zone ?? -1]);
  }

  /** Lines from a zone to others, which are pairs of a zone and a weight of up to 1. */
  link(zone, others) {
    const features = others.map(([other, weight]) =>
      feature(arc(this.zones[zone].centre, this.zones[other].centre), other, { width: Math.max(6 * weight, 1) }),
    );
    this.map.getSource("flows").setData({ ...EMPTY, features });
  }

  /** The zone at or close to a point of the screen, or null. */
  under({ x, y }) {
    const find = (where) => this.map.queryRenderedFeatures(where, { layers: this.sources })[0]?.id;
    return find([x, y]) ?? find([[x - 6, y - 6], [x + 6, y + 6]]) ?? null;
  }
}

/** A line that bends a little, so that flows in one direction stay apart. */
function arc([x0, y0], [lon, y1]) {
  const x1 = lon + 360 * Math.round((x0 - lon) / 360);
  const coordinates = Array.from({ length: 25 }, (_, step) => {
    const [along, aside] = [step / 24, (0.5 * step * (24 - step)) / 24 ** 2];
    const lat = y0 + along * (y1 - y0) + aside * (x1 - x0);
    return [x0 + along * (x1 - x0) - aside * (y1 - y0), Math.min(Math.max(lat, -85), 85)];
  });
  return { type: "LineString", coordinates };
}
