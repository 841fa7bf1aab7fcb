// Choosing slices: for each factor a chart, buttons or menus, and steps through time.

import { drawChart, makeChart } from "./chart.js";
import { element, fillTable, make, makeSvg, press } from "./dom.js";
import { figureOf, reading } from "./words.js";

const MOST_BUTTONS = 31;
const FRAME_MS = 900;
const ICONS = { back: "m12.5 4-6 6 6 6", on: "m7.5 4 6 6-6 6", play: "M6 4v12l10-6z", stop: "M7 4v12M13 4v12" };

/** Holds the `selection` and, during a comparison, the one that change is measured `since`. */
export class Slicer {
  since = null;
  #editing = "selection";

  /** `onChange` resolves once the choice is shown; `onSave` gets the rows of a chart. */
  constructor(selection, onChange, onSave) {
    Object.assign(this, { selection, onChange, onSave });
    const offered = [...selection.factors.keys()].filter((at) => selection.factors[at].values.length > 1);
    this.panels = offered.map((factor) => new FactorPanel(this, factor));
    element("factors").replaceChildren(...this.panels.map((panel) => panel.root));
    element("slicing").hidden = !offered.length;
    element("compare").onclick = () => this.#toggleComparison();
    element("before").onclick = () => this.#edit("since");
    element("after").onclick = () => this.#edit("selection");
  }

  /** The selection that the buttons change. */
  get edited() {
    return this[this.#editing];
  }

  choose(selection) {
    this[this.#editing] = selection;
    this.#show();
    return this.onChange();
  }

  restore(selection, since) {
    Object.assign(this, { selection, since });
    this.#editing = "selection";
    this.#show();
  }

  #edit(side) {
    this.#editing = side;
    this.choose(this.edited);
  }

  /** A comparison starts with what is picked and what follows it, or else the first and last. */
  #toggleComparison() {
    const { selection, since, panels } = this;
    const { factor } = panels.findLast((panel) => selection.picks[panel.factor].length) ?? panels.at(-1);
    const picks = selection.picks[factor];
    if (since) this.restore(selection, null);
    else if (!picks.length) this.restore(selection.stepped(factor, -1), selection.stepped(factor, 1));
    else this.restore(picks.reduce((later) => later.stepped(factor, 1), selection), selection);
    this.onChange();
  }

  #show() {
    const { selection, since } = this;
    element("compare").textContent = since ? "Stop comparing" : "Compare two selections";
    element("sides").hidden = !since;
    element("before").textContent = `Before\n${since?.words}`;
    element("after").textContent = `After\n${selection.words}`;
    press(element("before"), this.#editing === "since");
    press(element("after"), this.#editing === "selection");
    for (const panel of this.panels) panel.showPicks();
  }
}

class FactorPanel {
  #playing = null;
  #chart = makeChart();
  #table = make("table");
  #save = make("button", {}, "Download (CSV)");

  constructor(slicer, factor) {
    const { heading, clock, values, ordered, single } = slicer.selection.factors[factor];
    Object.assign(this, { slicer, factor, heading, values, single });
    const title = make("h2", {}, `${heading} `, make("span", { className: "note" }, clock ?? ""));
    const figures = [make("summary", {}, "As a table"), this.#table, make("p", { className: "links" }, this.#save)];
    this.root = make(
      "div",
      { className: "factor" },
      make("div", { className: "factor-head" }, title, ordered ? this.#steps() : ""),
      this.#chart,
      values.length > MOST_BUTTONS ? this.#menus(ordered && !single) : this.#buttons(),
      make("details", {}, ...figures),
    );
    this.root.setAttribute("role", "group");
    this.root.setAttribute("aria-label", heading);
  }

  markBusy() {
    this.#chart.setAttribute("aria-busy", true);
    this.#save.disabled = true;
  }

  /** Chart `answers`, one for each value, or with null nothing. */
  showAnswers(answers, measure, caption) {
    const { selection, since, edited } = this.slicer;
    const rows = (answers ?? []).map((answer, at) => {
      const { headline, range } = reading(answer, measure);
      return [this.values[at].name, headline, range.replace("Likely ", "")];
    });
    const [picked, earlier] = [selection, since].map((own) => new Set(own?.positions(this.factor)));
    const bars = (answers ?? []).map((answer, at) => ({
      label: this.values[at].short,
      title: `${rows[at][0]}: ${rows[at][1]}${rows[at][2] && ` (likely ${rows[at][2]})`}`,
      style: picked.has(at) ? "picked" : earlier.has(at) ? "since" : "",
      figure: barOf(answer, measure),
    }));
    drawChart(this.#chart, bars, (at) => this.#choose(this.slicer.edited.with(this.factor, [at])));
    this.#chart.setAttribute("aria-label", `${caption}, by ${this.heading}. A table follows.`);
    this.#chart.setAttribute("aria-busy", false);
    fillTable(this.#table, caption, [this.heading, "Estimate", "Likely range"], rows);
    this.#save.disabled = !answers;
    this.#save.onclick = () => this.slicer.onSave(edited.along(this.factor), answers);
  }

  #choose(selection) {
    for (const panel of this.slicer.panels) panel.#stop();
    this.slicer.choose(selection);
  }

  #buttons() {
    const { slicer, factor } = this;
    const all = make("button", { onclick: () => this.#choose(slicer.edited.with(factor, [])) }, "All");
    const each = this.values.map(({ short, name }, at) =>
      make("button", { title: name, onclick: () => this.#choose(slicer.edited.toggled(factor, at)) }, short),
    );
    this.showPicks = () => {
      const picks = slicer.edited.picks[factor];
      press(all, !picks.length);
      each.forEach((button, at) => press(button, picks.includes(at)));
    };
    return make("div", { className: "chips" }, this.single ? "" : all, ...each);
  }

  /** Menus for the first and last of a run of periods, or for one of many categories. */
  #menus(ordered) {
    const { slicer, factor } = this;
    const menu = () => make("select", {}, ...this.values.map(({ name }, at) => new Option(name, at)));
    const [first, last] = [menu(), menu()];
    const run = (from, to) => Array.from({ length: to - from + 1 }, (_, at) => from + at);
    const pick = (from, to) => this.#choose(slicer.edited.with(factor, from < 0 ? [] : run(from, to)));
    first.onchange = () => pick(+first.value, ordered ? Math.max(first.value, last.value) : +first.value);
    last.onchange = () => pick(Math.min(first.value, last.value), +last.value);
    this.showPicks = () => {
      const picks = slicer.edited.picks[factor];
      first.value = picks[0] ?? (ordered ? 0 : -1);
      last.value = picks.at(-1) ?? this.values.length - 1;
    };
    if (!ordered && !this.single) first.prepend(new Option("All", -1));
    const all = make("button", { onclick: () => pick(-1) }, "All");
    const fields = ordered
      ? [make("label", {}, "From", first), make("label", {}, "To", last, all)]
      : [make("label", {}, "Show", first)];
    return make("div", { className: "factor" }, ...fields);
  }

  #steps() {
    const button = (name, icon, onclick) => {
      const picture = makeSvg("svg", { viewBox: "0 0 20 20", "aria-hidden": true }, makeSvg("path", { d: icon }));
      const made = make("button", { title: name, onclick }, picture);
      made.setAttribute("aria-label", `${name}: ${this.heading}`);
      return made;
    };
    const step = (by) => () => this.#choose(this.slicer.edited.stepped(this.factor, by));
    this.player = button("Play", ICONS.play, () => (this.#playing ? this.#stop() : this.#play()));
    press(this.player, false);
    const buttons = [button("Earlier", ICONS.back, step(-1)), this.player, button("Later", ICONS.on, step(1))];
    return make("div", { className: "buttons" }, ...buttons);
  }

  async #play() {
    for (const panel of this.slicer.panels) panel.#stop();
    const run = (this.#playing = {});
    this.#showPlaying();
    while (this.#playing === run) {
      await this.slicer.choose(this.slicer.edited.stepped(this.factor, 1));
      await new Promise((resume) => setTimeout(resume, FRAME_MS));
    }
  }

  #stop() {
    if (!this.#playing) return;
    this.#playing = null;
    this.#showPlaying();
  }

  #showPlaying() {
    press(this.player, Boolean(this.#playing));
    this.player.querySelector("path").setAttribute("d", this.#playing ? ICONS.stop : ICONS.play);
    element("answer").setAttribute("aria-live", this.#playing ? "off" : "polite");
  }
}

/** A figure to draw. No count is below zero, and one that is too fine to tell has only a whisker. */
function barOf(answer, measure) {
  const figure = answer.covered === 0 ? null : figureOf(answer, measure);
  if (!figure) return null;
  const floor = (value) => (measure === "count" ? Math.max(value, 0) : value);
  return { value: answer.too_fine ? 0 : floor(figure.value), low: floor(figure.low), high: figure.high };
}
