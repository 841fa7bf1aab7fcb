// What a visitor has chosen, and keeping the map, the panel and the address in step with it.

import { Address, writeAddress } from "./address.js";
import { markBusy, measureWords, showAnswer, showMessage } from "./card.js";
import { element, offer, whileBusy } from "./dom.js";
import { saveArea, saveTable } from "./files.js";
import { goHome } from "./navigation.js";
import { dismiss, failed, notify, succeeded } from "./notices.js";
import { ask, columnsOf } from "./questions.js";
import { Selection } from "./selection.js";
import { Slicer } from "./slicer.js";
import { capitalised } from "./words.js";

export class Page {
  #measure = "count";
  #turn = 0;
  #charted = new Map();

  /** `makeView` takes the functions that a view calls back. */
  constructor(map, release, source, makeView) {
    Object.assign(this, { map, release, source });
    this.view = makeView({
      onSubject: () => this.#answer(),
      onRetry: () => this.#draw(),
      onSave: (rows) => saveTable(release, "zones.csv", rows.map((row) => ({ ...row, ...this.#labels }))),
    });
    this.slicer = new Slicer(new Selection(release.factors), () => this.#update(), (...chart) => this.#saveChart(...chart));
    this.measures = release.value ? ["count", "sum", "mean"] : ["count"];
    const labels = this.measures.map((measure) => [measure, capitalised(measureWords(release, measure))]);
    this.showMeasure = offer("measures", Object.fromEntries(labels), (measure) => {
      this.#measure = measure;
      this.#update();
    });
  }

  /** Show what the address holds, now and whenever it is edited. */
  start() {
    const shown = this.#restore();
    addEventListener("hashchange", () => this.#restore());
    this.map.on("moveend", () => {
      this.#writeAddress();
      this.#draw();
    });
    return shown;
  }

  #restore() {
    const { map, release, measures } = this;
    const address = new Address(location.hash);
    const { view } = address;
    this.slicer.restore(address.selection(release.factors), address.selection(release.factors, "since."));
    this.#measure = measures[address.choice("measure", measures) ?? 0];
    this.view.restore(address);
    if (view) map.jumpTo(view);
    else goHome(map, release.view, false);
    if (address.faulty) notify("address", "Part of this link does not fit this map, and was left out.");
    else dismiss("address");
    return this.#update();
  }

  get #question() {
    const { selection, since } = this.slicer;
    const uneven = Boolean(since) && since.length !== selection.length;
    return { slices: selection.slices, since: since?.slices ?? null, uneven, measure: this.#measure };
  }

  /** The chosen slices in words, for a file. */
  get #labels() {
    const { selection, since } = this.slicer;
    if (!selection.words) return {};
    return { slices: selection.words, ...(since && { since: since.words }), timezone: this.release.timezone };
  }

  #update() {
    this.showMeasure(this.#measure);
    return Promise.all([this.#draw(), this.#answer()]);
  }

  #draw() {
    return whileBusy(this.view.draw(this.#question));
  }

  #writeAddress() {
    const { selection, since } = this.slicer;
    const parts = { ...this.view.parts, measure: this.#measure === "count" ? null : this.#measure };
    // Browsers limit how often an address may change.
    clearTimeout(this.writing);
    this.writing = setTimeout(() => writeAddress(this.map, { selection, since, parts }), 150);
  }

  /** Fill the card and the charts. Only the latest call shows anything. */
  async #answer() {
    const [turn, { subject }] = [++this.#turn, this.view];
    const isLatest = () => turn === this.#turn;
    const giveUp = (...words) => {
      showMessage(subject.name, ...words);
      for (const panel of this.slicer.panels) panel.showAnswers(null, this.#measure, subject.name);
    };
    this.#writeAddress();
    if (subject.message) return giveUp(...subject.message);
    markBusy();
    try {
      const place = { ...subject.place, isAbandoned: () => !isLatest() };
      await whileBusy(Promise.all([this.#fillCard(subject, place, isLatest), this.#fillCharts(subject, place, isLatest)]));
      if (isLatest()) succeeded("answer");
    } catch (error) {
      if (!isLatest()) return;
      this.#turn++;
      giveUp("Not loaded", error.message);
      failed("answer", error, () => this.#answer());
    }
  }

  async #fillCard(subject, place, isLatest) {
    const { release, slicer } = this;
    const question = this.#question;
    const [answer] = subject.ring
      ? await this.view.answers([subject.ring], question)
      : await ask(this.release, this.source, place, question);
    if (!isLatest()) return;
    const when = [slicer.selection, slicer.since].filter(Boolean).map(({ words }) => words).join(", against ");
    const clock = when && release.clock ? ` (${release.clock})` : "";
    showAnswer(release, subject, answer, question, when.replace(/^all /, "All ") + clock);
    element("download").onclick = () => saveArea(release, subject.ring, columnsOf(answer), this.#labels);
  }

  async #fillCharts(subject, place, isLatest) {
    const fill = async (panel) => {
      const selections = this.slicer.edited.along(panel.factor).map(({ slices }) => slices);
      const asked = JSON.stringify([place, selections]);
      // Stepping along a factor leaves its own chart as it was.
      if (this.#charted.get(panel)?.asked !== asked) {
        panel.markBusy();
        const lists = subject.covered === 0 ? selections.map(() => [{ covered: 0 }]) : await this.source.answers(place, selections);
        if (!isLatest()) return;
        this.#charted.set(panel, { asked, answers: lists.map(([answer]) => answer) });
      }
      const caption = `${capitalised(measureWords(this.release, this.#measure))}. ${subject.name}`;
      panel.showAnswers(this.#charted.get(panel).answers, this.#measure, caption);
    };
    await Promise.all(this.slicer.panels.map(fill));
  }

  #saveChart(selections, answers) {
    const { release, view } = this;
    const rows = selections.map(({ words }, at) => ({ place: view.subject.name, slices: words, ...answers[at] }));
    saveTable(release, "slices.csv", rows.map((row) => ({ ...row, timezone: release.timezone })));
  }
}
