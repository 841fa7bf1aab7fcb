// Drawing and changing a box or a polygon, with a mouse, a finger or the keyboard.

import { make } from "./dom.js";
import { boxRing, densified, geoJsonPolygon, MAX_LATITUDE } from "./geometry.js";

const NEAR_PIXELS = { mouse: 9, finger: 24 };
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
// For each corner of a box, which of its two defining points gives the longitude and the latitude.
const BOX_CORNERS = [[0, 0], [1, 0], [1, 1], [0, 1]];

/**
 * A shape is `{kind, corners}`: a "box" by two opposite corners, or a "polygon". `shape` is the
 * finished one and `draft` the one being drawn; either may be null.
 */
export class Sketch {
  shape = null;
  draft = null;
  /** Whether a corner is being dragged, so that no count fits the outline. */
  dragging = false;
  #past = [];
  #handles = [];
  #near = NEAR_PIXELS.mouse;

  constructor(map, onChange) {
    Object.assign(this, { map, onChange });
    map.addSource("sketch", { type: "geojson", data: { type: "FeatureCollection", features: [] } });
    const line = (id, paint) => map.addLayer({ id, type: "line", paint, source: "sketch" });
    line("sketch-halo", { "line-color": "#fff", "line-width": 5 });
    line("sketch-line", { "line-color": "#0b5cc2", "line-width": 2 });
    this.#followPointer();
  }

  /** The finished shape in longitude and latitude, or null. */
  get ring() {
    return this.shape && !this.draft ? outline(this.shape) : null;
  }

  get canUndo() {
    return Boolean(this.draft ? this.draft.corners.length : this.#past.length);
  }

  /** Begin to draw a kind of shape or, with null, give up and have the last one back. */
  start(kind) {
    this.draft = kind && { kind, corners: [] };
    this.#changed();
  }

  /** Replace the finished shape, in a way that can be undone. */
  set(shape) {
    if (shape || this.shape) this.#past.push(this.shape);
    [this.shape, this.draft] = [shape, null];
    this.#changed();
  }

  /** Have a shape from the address, with nothing to undo. */
  restore(shape) {
    [this.shape, this.draft, this.#past] = [shape, null, []];
    this.#show();
  }

  /** Add a corner at a point of the screen. On a polygon's first or last corner, finish. */
  place(point) {
    const { kind, corners } = this.draft;
    const within = (corner, pixels) => corner && this.#onScreen(corner).dist(point) < pixels;
    const closes = corners.length > 2 && within(corners[0], this.#near);
    if (closes || within(corners.at(-1), NEAR_PIXELS.mouse)) return this.finish();
    corners.push(this.#placeAt(point, corners.at(-1)));
    if (kind === "box" && corners.length === 2) this.set(this.draft);
    else this.#changed();
  }

  finish() {
    if (this.draft?.corners.length > 2) this.set(this.draft);
  }

  /** Take back a corner while drawing, and otherwise the last change to the area. */
  undo() {
    if (!this.canUndo) return;
    if (this.draft) this.draft.corners.pop();
    else this.shape = this.#past.pop();
    this.#changed();
  }

  /** Show the shape as it would be with one more corner at a point of the screen. */
  preview(point) {
    if (!this.draft) return;
    const { kind, corners } = this.draft;
    this.#draw({ kind, corners: [...corners, this.#placeAt(point, corners.at(-1))] });
  }

  /** The map's centre leaps a whole turn at the antimeridian, so a corner may be a turn away. */
  #turn(corners) {
    const middle = corners.reduce((sum, [lon]) => sum + lon, 0) / corners.length;
    return 360 * Math.round((this.map.getCenter().lng - middle) / 360) || 0;
  }

  #onScreen([lon, lat]) {
    return this.map.project([lon + this.#shift, lat]);
  }

  get #shift() {
    const { corners } = this.draft ?? this.shape;
    const { lng } = this.map.getCenter();
    const inView = this.map.getBounds().getEast() - lng;
    return corners.some(([lon]) => Math.abs(lon - lng) <= inView) ? 0 : this.#turn(corners);
  }

  /** The place at a point of the screen, to a centimetre, on the same turn as the other corners. */
  #placeAt(point, other) {
    const { lng, lat } = this.map.unproject(point);
    const place = [lng - (other ? this.#shift : 0), Math.min(Math.max(lat, -MAX_LATITUDE), MAX_LATITUDE)];
    return place.map((degrees) => Number(degrees.toFixed(7)));
  }

  #pointOf({ clientX, clientY }) {
    const { left, top, width, height } = this.map.getCanvas().getBoundingClientRect();
    const clamped = (value, most) => Math.min(Math.max(value, 0), most);
    return new maplibregl.Point(clamped(clientX - left, width), clamped(clientY - top, height));
  }

  #followPointer() {
    const { map } = this;
    const canvas = map.getCanvas();
    // A box takes a drag or two clicks; a polygon takes clicks, so dragging still pans the map.
    const placeForBox = (event) => {
      this.#near = NEAR_PIXELS[event.pointerType === "mouse" ? "mouse" : "finger"];
      if (this.draft?.kind !== "box" || !event.isPrimary || event.button !== 0) return;
      if (event.type === "pointerdown") canvas.setPointerCapture(event.pointerId);
      this.place(this.#pointOf(event));
    };
    canvas.addEventListener("pointerdown", placeForBox);
    canvas.addEventListener("pointerup", placeForBox);
    canvas.addEventListener("pointermove", (event) => this.preview(this.#pointOf(event)));
    map.on("click", ({ point }) => this.draft?.kind === "polygon" && this.place(point));
  }

  #changed() {
    this.#show();
    this.onChange();
  }

  #show() {
    const { map, draft } = this;
    const shape = draft ?? this.shape;
    map.dragPan[draft?.kind === "box" ? "disable" : "enable"]();
    // The double click that ends a polygon must not zoom.
    map.doubleClickZoom[shape ? "disable" : "enable"]();
    map.getContainer().classList.toggle("drawing", Boolean(draft));
    // Handles are kept where they can be, so that the one in use keeps the focus.
    const corners = shape ? outline(shape) : [];
    for (const handle of this.#handles.splice(corners.length)) handle.remove();
    corners.forEach((corner, index) => {
      const handle = (this.#handles[index] ??= this.#handle(index, corner));
      handle.setLngLat(corner).getElement().disabled = Boolean(draft);
    });
    this.#draw(shape);
  }

  #draw(shape) {
    const rings = shape?.corners.length > 1 ? [densified(outline(shape))] : [];
    const features = rings.map((ring) => ({ type: "Feature", geometry: geoJsonPolygon(ring) }));
    this.map.getSource("sketch").setData({ type: "FeatureCollection", features });
  }

  #handle(index, corner) {
    const element = make("button", { className: "handle" });
    const handle = new maplibregl.Marker({ element }).setLngLat(corner).addTo(this.map);
    element.setAttribute("aria-label", `Corner ${index + 1}. The arrow keys move it.`);
    for (const type of ["mousedown", "touchstart"])
      element.addEventListener(type, (event) => event.stopPropagation(), { passive: true });
    element.addEventListener("pointerdown", (event) => this.#drag(element, index, event));
    element.addEventListener("keydown", (event) => this.#press(index, event));
    return handle;
  }

  /** The handle captures the pointer, so the drag ends wherever the pointer is let go. */
  #drag(element, index, start) {
    if (start.button !== 0 || this.dragging) return;
    const before = this.shape;
    const [from, grip] = [this.#pointOf(start), outline(before)[index]];
    const origin = this.map.unproject(from);
    element.setPointerCapture(start.pointerId);
    element.onpointermove = (event) => {
      const { lng, lat } = this.map.unproject(this.#pointOf(event));
      this.shape = moved(before, index, [grip[0] + lng - origin.lng, grip[1] + lat - origin.lat]);
      this.dragging = true;
      this.#changed();
    };
    element.onlostpointercapture = () => {
      element.onpointermove = element.onlostpointercapture = null;
      if (!this.dragging) return;
      this.dragging = false;
      this.#past.push(before);
      this.#changed();
    };
  }

  #press(index, event) {
    const { shape, map } = this;
    if (event.key in ARROWS) {
      const step = new maplibregl.Point(...ARROWS[event.key]).mult(event.shiftKey ? 1 : 10);
      const place = map.unproject(map.project(outline(shape)[index]).add(step));
      this.set(moved(shape, index, place.toArray()));
    } else if (["Delete", "Backspace"].includes(event.key) && shape.corners.length > 3) {
      this.set({ ...shape, corners: shape.corners.filter((_, at) => at !== index) });
      this.#handles[index % this.#handles.length].getElement().focus();
    } else return;
    event.preventDefault();
    event.stopPropagation();
  }
}

function outline({ kind, corners }) {
  if (kind !== "box" || corners.length !== 2) return corners;
  // The map repeats the world, but a box goes round it once at most.
  const [start, [lon, lat]] = corners;
  return boxRing(start, [Math.min(Math.max(lon, start[0] - 360), start[0] + 360), lat]);
}

function moved({ kind, corners }, index, [lon, lat]) {
  const copy = corners.map((corner) => [...corner]);
  const [across, up] = kind === "box" ? BOX_CORNERS[index] : [index, index];
  copy[across][0] = Number(lon.toFixed(7));
  copy[up][1] = Number(Math.min(Math.max(lat, -MAX_LATITUDE), MAX_LATITUDE).toFixed(7));
  return { kind, corners: copy };
}
