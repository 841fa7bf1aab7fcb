// The view of a release that is a map: its density, and the area that a visitor draws.

import { Coverage } from "./coverage.js";
import { DensityLayer } from "./density.js";
import { isTangled } from "./geometry.js";
import { addProbe } from "./probe.js";
import { ask } from "./questions.js";
import { SquareLayer } from "./squares.js";
import { addTools, showTools } from "./tools.js";
import { areaWords, shareWords } from "./words.js";

/**
 * A view draws the answers to a question on the map, and has a `subject` for the panel: a `name`
 * and a `place` to ask about, or else a `message`. `parts` and `restore` keep it in the address.
 */
export class AreaView {
  constructor(map, release, source, { onSubject, onRetry }) {
    Object.assign(this, { release, source, coverage: new Coverage(release.coverage) });
    this.density = Object.assign(new DensityLayer(map, release, source), { onRetry });
    this.squares = Object.assign(new SquareLayer(map, release, this.answers.bind(this)), { onRetry });
    this.sketch = addTools(map, onSubject);
    this.hideProbe = addProbe(map, this);
  }

  get isDrawing() {
    return Boolean(this.sketch.draft) || this.sketch.dragging;
  }

  get showsSquares() {
    return Boolean(this.question.since) || this.question.measure !== "count";
  }

  get parts() {
    const { shape } = this.sketch;
    return shape ? { [shape.kind]: shape.corners } : {};
  }

  restore(address) {
    this.sketch.restore(address.shape);
    showTools(this.sketch);
  }

  get subject() {
    const { ring, dragging } = this.sketch;
    const message = (...words) => ({ name: "Your area", message: words });
    if (dragging) return message("…", "Let go to count.");
    if (!ring) return { name: "The whole map", place: {}, remark: "Draw a box or a polygon to count any area." };
    if (isTangled(ring))
      return message("Cannot be counted", "This outline crosses itself or encloses nothing. Drag a corner to mend it.");
    const [{ km2, covered }] = this.coverage.of([ring]);
    const subject = { name: `Your area of ${areaWords(km2)}`, place: { rings: [ring] }, ring, covered };
    if (covered % 1 === 0) return subject;
    const remark = `The release covers ${shareWords(covered)} of your area, and says nothing about the rest.`;
    return { ...subject, name: `The covered ${areaWords(km2 * covered)} of your area`, remark };
  }

  /** One answer for each ring. The source is asked only about those that are covered. */
  async answers(rings, question, isAbandoned) {
    const shares = this.coverage.of(rings).map(({ covered }) => covered);
    const asked = rings.filter((_, at) => shares[at]);
    const answers = asked.length ? await ask(this.release, this.source, { rings: asked, isAbandoned }, question) : [];
    let next = 0;
    return shares.map((covered) => (covered ? { covered, ...answers[next++] } : { covered }));
  }

  draw(question) {
    this.question = question;
    this.hideProbe();
    (this.showsSquares ? this.density : this.squares).hide();
    return this.showsSquares ? this.squares.show(question) : this.density.show(question.slices);
  }
}
