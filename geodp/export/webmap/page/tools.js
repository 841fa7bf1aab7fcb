// The buttons and keys that draw an area.

import { element, press } from "./dom.js";
import { Sketch } from "./sketch.js";

const HINTS = {
  box: "Drag across the map, or pick two corners.",
  polygon: "Pick each corner, then the first one again.",
  keys: "Move the map with the arrow keys. Enter places a corner; twice, it ends a polygon.",
};

/** Returns the sketch that the tools work on. `onChange` follows each change to it. */
export function addTools(map, onChange) {
  const sketch = new Sketch(map, () => {
    showTools(sketch);
    onChange();
  });
  const centre = () => map.project(map.getCenter());

  function toggle(kind, byKeyboard) {
    element("crosshair").hidden = !byKeyboard;
    sketch.start(sketch.draft?.kind === kind ? null : kind);
    map.getCanvas().focus({ preventScroll: true });
  }

  function actionFor({ key, target, ctrlKey, metaKey, altKey }) {
    if (altKey || target.closest("aside") || sketch.dragging) return null;
    if (ctrlKey || metaKey) return key === "z" && (() => sketch.undo());
    const drawing = sketch.draft && target === map.getCanvas();
    return {
      b: () => toggle("box", true),
      p: () => toggle("polygon", true),
      Escape: () => (sketch.draft ? sketch.start(null) : sketch.set(null)),
      Enter: drawing && (() => (isAiming() ? sketch.place(centre()) : sketch.finish())),
      Backspace: drawing && (() => sketch.undo()),
    }[key.length === 1 ? key.toLowerCase() : key];
  }

  for (const kind of ["box", "polygon"]) {
    // A click made with the keyboard has no count of mouse presses.
    element(kind).onclick = ({ detail }) => toggle(kind, detail === 0);
  }
  const actions = { finish: () => sketch.finish(), undo: () => sketch.undo(), clear: () => sketch.set(null) };
  for (const [id, action] of Object.entries(actions)) {
    element(id).onclick = () => {
      action();
      if (element(id).hidden) map.getCanvas().focus({ preventScroll: true });
    };
  }
  document.addEventListener("keydown", (event) => {
    const action = actionFor(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
  map.on("move", () => isAiming() && sketch.preview(centre()));
  element("tools").hidden = false;
  return sketch;
}

export function showTools({ draft, shape, canUndo }) {
  for (const kind of ["box", "polygon"]) press(element(kind), draft?.kind === kind);
  if (!draft) element("crosshair").hidden = true;
  element("finish").hidden = !(draft?.corners.length > 2);
  element("undo").hidden = !canUndo;
  element("clear").hidden = Boolean(draft) || !shape;
  element("hint").textContent = draft ? HINTS[isAiming() ? "keys" : draft.kind] : "";
}

const isAiming = () => !element("crosshair").hidden;
