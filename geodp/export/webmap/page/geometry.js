// Plane and sphere geometry. A ring is an array of [x, y] whose first point is not repeated.

export const RADIUS_KM = 6371.0072;
export const RADIANS = Math.PI / 180;
export const MAX_LATITUDE = 85.0511287;

/** The edges of a ring, as pairs of points. */
export const edges = (ring) => ring.map((point, i) => [point, ring[(i + 1) % ring.length]]);

export const boxRing = ([x0, y0], [x1, y1]) => [[x0, y0], [x1, y0], [x1, y1], [x0, y1]];

export const geoJsonPolygon = (ring) => ({ type: "Polygon", coordinates: [[...ring, ring[0]]] });

/** A ring as GeoJSON that any reader takes the right way round the globe. */
export function portablePolygon(ring) {
  const [west, , east] = extent(ring);
  const turn = 360 * Math.floor((west + 180) / 360);
  const near = densified(ring, Math.ceil((east - west) / 90) || 1).map(([lon, lat]) => [lon - turn, lat]);
  return geoJsonPolygon(signedArea(near) < 0 ? near.reverse() : near);
}

export function extent(points) {
  let [west, south, east, north] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const [x, y] of points) {
    [west, south] = [Math.min(west, x), Math.min(south, y)];
    [east, north] = [Math.max(east, x), Math.max(north, y)];
  }
  return [west, south, east, north];
}

/** Positive for a ring that runs anticlockwise. */
export function signedArea(ring) {
  let twice = 0;
  for (let i = 2; i < ring.length; i++) twice += turn(ring[0], ring[i - 1], ring[i]);
  return twice / 2;
}

/** The signed area on the ground, in km², of a ring of longitudes and latitudes. */
export function signedKm2(ring) {
  let sum = 0;
  for (const [[lon0, lat0], [lon1, lat1]] of edges(ring)) {
    const half = ((lat1 - lat0) * RADIANS) / 2;
    const meanSine = Math.sin(lat0 * RADIANS + half) * (half ? Math.sin(half) / half : 1);
    sum += (lon0 - lon1) * RADIANS * (meanSine - Math.sin(ring[0][1] * RADIANS));
  }
  return sum * RADIUS_KM ** 2;
}

/** The same ring with points along its edges, which bend when projected. */
export function densified(ring, steps = 64) {
  return edges(ring).flatMap(([[x0, y0], [x1, y1]]) =>
    Array.from({ length: steps }, (_, i) => [x0 + ((x1 - x0) * i) / steps, y0 + ((y1 - y0) * i) / steps]),
  );
}

/** The part of a ring inside a rectangle (Sutherland and Hodgman), good for its area. */
export function clipped(ring, [west, south, east, north]) {
  return cut(cut(cut(cut(ring, 0, west, 1), 0, east, -1), 1, south, 1), 1, north, -1);
}

/** The part of a ring inside an anticlockwise triangle, good for its area. */
export function clippedToTriangle(ring, triangle) {
  return edges(triangle).reduce((left, [a, b]) => {
    const kept = [];
    for (const [last, point] of edges(left)) {
      const [from, to] = [turn(a, b, last), turn(a, b, point)];
      if (from < 0 !== to < 0) kept.push(last.map((own, i) => own + ((point[i] - own) * from) / (from - to)));
      if (to >= 0) kept.push(point);
    }
    return kept;
  }, ring);
}

/** Whether a ring of longitudes and latitudes encloses nothing, crosses itself or laps the globe. */
export function isTangled(ring) {
  const [west, , east] = extent(ring);
  if (!signedArea(ring) || east - west > 360 + 1e-6) return true;
  const straddles = ([a, b], [c, d]) => turn(a, b, c) * turn(a, b, d) < 0;
  const all = edges(ring);
  return all.some((one) => all.some((other) => straddles(one, other) && straddles(other, one)));
}

/** The latitude at a fraction of the way down the map of the world. */
export const latitudeOf = (down) => Math.atan(Math.sinh(Math.PI * (1 - 2 * down))) / RADIANS;

/** The tiles of a zoom that a map shows: each one's `address`, and the part that is `visible`. */
export function tilesInView(map, z) {
  const [bounds, side] = [map.getBounds(), 2 ** z];
  const [first, last] = [bounds.getNorthWest(), bounds.getSouthEast()].map((corner) => {
    const { x, y } = maplibregl.MercatorCoordinate.fromLngLat(corner);
    return { x: x * side, y: Math.min(Math.max(y, 0), 1) * side };
  });
  const tiles = [];
  for (let y = Math.floor(first.y); y < last.y; y++) {
    for (let x = Math.floor(first.x); x < Math.min(last.x, Math.floor(first.x) + side); x++) {
      const sides = [first.x - x, first.y - y, last.x - x, last.y - y];
      if (last.x - first.x >= side) [sides[0], sides[2]] = [0, 1];
      const visible = sides.map((part) => Math.min(Math.max(part, 0), 1));
      tiles.push({ address: [z, ((x % side) + side) % side, y], visible });
    }
  }
  return tiles;
}

export function tileRing([z, x, y]) {
  const corner = (across, down) => [(360 * across) / 2 ** z - 180, latitudeOf(down / 2 ** z)];
  return boxRing(corner(x, y + 1), corner(x + 1, y));
}

function cut(ring, axis, limit, side) {
  const kept = [];
  let last = ring.at(-1);
  for (const point of ring) {
    const [from, to] = [side * (last[axis] - limit), side * (point[axis] - limit)];
    if (from < 0 !== to < 0) {
      const other = last[1 - axis] + ((point[1 - axis] - last[1 - axis]) * from) / (from - to);
      kept.push(axis ? [other, limit] : [limit, other]);
    }
    if (to >= 0) kept.push(point);
    last = point;
  }
  return kept;
}

function turn(a, b, c) {
  return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
}
