// The view of a release that is a table: its zones in colours, and the flows of a picked zone.

import { blankWords, colour, legendTitle, scaleKey } from "./choropleth.js";
import { element, fillTable, offer } from "./dom.js";
import { linkTo } from "./files.js";
import { showLegend } from "./legend.js";
import { drawn } from "./navigation.js";
import { failed, succeeded } from "./notices.js";
import { ask, columnsOf } from "./questions.js";
import { ZoneShapes } from "./shapes.js";
import { hideTip, showTip } from "./tip.js";
import { figureOf, reading } from "./words.js";

const [RANKED, MOST_LINES] = [5, 12];
const DIRECTIONS = { from: "Leaving", to: "Arriving" };

/** See AreaView for what a view does. */
export class ZoneView {
  #zone = null;
  #direction = "from";
  #shown = {};
  #turn = 0;

  constructor(map, release, source, layer, { onSubject, onRetry, onSave }) {
    Object.assign(this, { map, release, source, onRetry });
    this.zones = layer.zones;
    this.onChange = () => Promise.all([onSubject(), onRetry()]);
    this.shapes = new ZoneShapes(map, layer, release.marks);
    this.#followPointer();
    this.#offerZones();
    this.showDirection = offer("directions", release.flows ? DIRECTIONS : {}, (direction) => {
      this.#direction = direction;
      this.onChange();
    });
    element("download-table").hidden = false;
    if (release.wholeTable) linkTo(release, element("whole-table"), release.wholeTable);
    element("download-table").onclick = () => onSave(this.#rows());
  }

  get parts() {
    return { zone: this.zones[this.#zone]?.id ?? null, direction: this.#direction === "to" ? "to" : null };
  }

  restore(address) {
    this.#zone = address.choice("zone", this.zones.map(({ id }) => id));
    this.#direction = this.release.flows && address.choice("direction", ["from", "to"]) ? "to" : "from";
  }

  get subject() {
    const { flows, addsUp } = this.release;
    const zone = this.zones[this.#zone];
    const place = this.#place(this.#zone ?? "all", "all");
    if (zone) return { name: flows ? `${DIRECTIONS[this.#direction]}: ${zone.name}` : zone.name, place };
    if (addsUp) return { name: "All zones", place, remark: `Pick a zone to see its ${flows ? "flows" : "figures"}.` };
    return { name: "All zones", message: ["Pick a zone", "One person can be in several zones, so they have no total."] };
  }

  async draw(question) {
    const { map, release } = this;
    const followed = release.flows ? this.#zone : null;
    const place = followed === null ? this.#place("each", "all") : this.#place(followed, "each");
    const asked = JSON.stringify([place, question]);
    this.#showPicked();
    const turn = ++this.#turn;
    if (asked === this.#shown.asked) return this.#markBusy(false);
    this.#markBusy(true);
    let [answers, error] = [[], null];
    try {
      answers = await ask(this.release, this.source, place, question);
    } catch (caught) {
      error = caught;
    }
    if (turn !== this.#turn) return;

    const key = `${followed} ${scaleKey(question)}`;
    const { colours, scale } = colour(release, answers, question, key === this.#shown.key ? this.#shown.scale : null);
    this.#shown = { asked: error ? null : asked, key, scale, answers, question, followed };
    this.shapes.paint(colours);
    this.#showLeaders(colours);
    const keys = {
      grey: error ? "Not loaded" : blankWords(question),
      blank: "In no zone, so not covered",
      uncovered: release.coverage.partial && "Not covered",
    };
    showLegend(legendTitle(release, question) + this.#byWords(), scale, keys);
    this.#markBusy(false);
    if (error) failed("zones", error, this.onRetry);
    else succeeded("zones");
    await drawn(map, "zones");
  }

  #markBusy(busy) {
    this.map.getContainer().classList.toggle("outdated", busy);
    element("download-table").disabled = busy || !this.#shown.asked;
    if (busy) hideTip();
  }

  /** The place with `own` at the end of a flow that the visitor chose, and `other` at the other. */
  #place(own, other) {
    if (!this.release.flows) return { zones: [own] };
    return { zones: this.#direction === "from" ? [own, other] : [other, own] };
  }

  #byWords() {
    const { followed } = this.#shown;
    if (!this.release.flows) return " by zone";
    if (followed === null) return this.#direction === "from" ? " by origin" : " by destination";
    return ` ${this.#direction} ${this.zones[followed].name}`;
  }

  #pick(zone) {
    this.#zone = zone;
    this.onChange();
  }

  #showPicked() {
    element("zone").value = this.#zone ?? "";
    this.showDirection(this.#direction);
    this.shapes.outline(this.#zone);
  }

  /** The zones with the largest figures: in a table and, for a picked zone's flows, as lines. */
  #showLeaders(colours) {
    const { answers, question, followed } = this.#shown;
    const size = (at) => Math.abs(figureOf(answers[at], question.measure).value);
    const leaders = [...colours.keys()].filter((at) => colours[at]).sort((a, b) => size(b) - size(a));
    const rows = leaders.slice(0, RANKED).map((at) => {
      const { headline, range } = reading(answers[at], question.measure, Boolean(question.since));
      return [this.zones[at].name, headline, range.replace("Likely ", "")];
    });
    const caption = `${legendTitle(this.release, question)}${this.#byWords()}: the largest`;
    fillTable(element("ranking"), caption, ["Zone", "Estimate", "Likely range"], rows);
    element("ranking").hidden = !rows.length;
    const ends = followed === null || question.measure === "mean" ? [] : leaders.filter((at) => at !== followed);
    this.shapes.link(followed, ends.slice(0, MOST_LINES).map((at) => [at, size(at) / size(ends[0])]));
  }

  #rows() {
    const { answers, followed } = this.#shown;
    const [own, other] = this.#direction === "from" ? ["origin", "destination"] : ["destination", "origin"];
    return this.zones.map(({ id, name }, at) => {
      const ends = followed === null ? { [own]: id } : { [own]: this.zones[followed].id, [other]: id };
      return { ...(this.release.flows ? ends : { zone: id }), name, ...columnsOf(answers[at]) };
    });
  }

  #offerZones() {
    const order = new Intl.Collator("en", { numeric: true });
    const named = [...this.zones.entries()].sort(([, a], [, b]) => order.compare(a.name, b.name));
    const menu = element("zone");
    menu.append(new Option("All zones", ""));
    for (const [at, { name }] of named) menu.append(new Option(name, at));
    menu.onchange = () => {
      const zone = this.zones[menu.value];
      if (zone?.centre && !this.map.getBounds().contains(zone.centre)) this.map.panTo(zone.centre);
      this.#pick(zone ? Number(menu.value) : null);
    };
    element("choices").hidden = element("zone-field").hidden = false;
  }

  #followPointer() {
    const { map } = this;
    const under = (point) => this.shapes.under(point);
    map.on("click", ({ point }) => this.#pick(under(point) === this.#zone ? null : under(point)));
    map.on("mousemove", ({ point }) => {
      const [zone, { answers, question }] = [under(point), this.#shown];
      map.getCanvas().style.cursor = zone === null ? "" : "pointer";
      if (answers?.[zone]) showTip(map, point, this.release, question, answers[zone], this.zones[zone].name);
      else hideTip();
    });
    map.on("mouseout", hideTip);
    map.on("movestart", hideTip);
  }
}
