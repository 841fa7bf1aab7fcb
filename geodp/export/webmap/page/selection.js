// A choice of slices: for each factor, such as the weekday and the hour, the values picked.

const MOST_NAMED = 4;

export class Selection {
  /** `picks` holds, for each factor, ascending positions in it; none stands for all. */
  constructor(factors, picks = factors.map(() => [])) {
    // Distinct people do not add up, so each of their factors has a `single` pick.
    this.picks = picks.map((own, factor) => (factors[factor].single ? [own[0] ?? 0] : own));
    this.factors = factors;
  }

  positions(factor) {
    return this.picks[factor].length ? this.picks[factor] : [...this.factors[factor].values.keys()];
  }

  /** The release's slices that are added up. The last factor varies fastest. */
  get slices() {
    return this.factors.reduce(
      (slices, { values }, factor) =>
        slices.flatMap((slice) => this.positions(factor).map((at) => slice * values.length + at)),
      [0],
    );
  }

  /** A measure of how much time, and how many categories, are taken in. */
  get length() {
    const along = ({ values }, factor) => this.positions(factor).reduce((sum, at) => sum + values[at].length, 0);
    return this.factors.map(along).reduce((product, length) => product * length, 1);
  }

  with(factor, positions) {
    const sorted = [...new Set(positions)].sort((a, b) => a - b);
    const picks = this.picks.map((own, at) => (at === factor ? sorted : own));
    return new Selection(this.factors, picks);
  }

  toggled(factor, position) {
    if (this.factors[factor].single) return this.with(factor, [position]);
    const others = this.picks[factor].filter((at) => at !== position);
    return this.with(factor, others.length < this.picks[factor].length ? others : [...others, position]);
  }

  /** The picks moved along by one. A cycle wraps round; a run of periods starts again. */
  stepped(factor, step) {
    const [picks, { values, cyclic }] = [this.picks[factor], this.factors[factor]];
    const size = values.length;
    if (!picks.length) return this.with(factor, [step > 0 ? 0 : size - 1]);
    if (!cyclic && picks.at(-1) + step >= size) step = -picks[0];
    else if (!cyclic && picks[0] + step < 0) step = size - 1 - picks.at(-1);
    return this.with(factor, picks.map((at) => (at + step + size) % size));
  }

  /** One selection for each value of a factor, with the other factors as they are. */
  along(factor) {
    return this.factors[factor].values.map((_, at) => this.with(factor, [at]));
  }

  /** The first and last position of each unbroken run of a factor's chosen values. */
  runs(factor) {
    const runs = [];
    for (const at of this.positions(factor)) {
      const follows = runs.at(-1)?.[1] === at - 1 && this.factors[factor].values[at].follows;
      if (follows) runs.at(-1)[1] = at;
      else runs.push([at, at]);
    }
    return runs;
  }

  /** Such as "Mon to Fri · 17:00 to 20:00". */
  get words() {
    return this.factors.map((_, factor) => this.#words(factor)).join(" · ");
  }

  #words(factor) {
    const { values, everything, plural } = this.factors[factor];
    const [runs, size] = [this.runs(factor), this.positions(factor).length];
    if (everything && size === values.length) return everything;
    const named = runs.slice(0, MOST_NAMED).map(([first, last]) =>
      first === last ? values[first].name : `${values[first].start} to ${values[last].end}`,
    );
    return named.join(", ") + (runs.length > MOST_NAMED ? `… (${size} ${plural})` : "");
  }
}
