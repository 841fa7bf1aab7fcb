"""``geodp audit``."""

import itertools
import math
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from geodp.atomic import atomic_output, check_writable
from geodp.domain import checks
from geodp.domain.budget import Budget
from geodp.domain.errors import GeodpError
from geodp.mechanisms import CLASS_NAMES, as_mechanism

if TYPE_CHECKING:
    from geodp.evaluate.audit import Game, Replay


def audit(
    *,
    mechanism: str = "auto",
    epsilon: float | None = None,
    delta: float | None = None,
    mu: float | None = None,
    trials: int | None = None,
    plot: Annotated[Path | None, Parameter(alias="-o")] = None,
    overwrite: bool = False,
) -> None:
    """Test geodp itself for leaks, and exit with status 1 if one is found.

    NOT private: the audit looks at exact values, of synthetic data that it makes itself. It
    reads none of your files and charges nothing to your ledger.

    Parameters
    ----------
    mechanism
        The mechanism to audit: `auto` if left out, or `all`, which takes some minutes.
    epsilon
        The budget that the attacks are played against. 1 if left out.
    delta
        With --epsilon: attack Gaussian noise.
    mu
        Instead of --epsilon: attack Gaussian noise.
    trials
        Releases with the target, and as many without. More give a tighter bound. If left out,
        2,000, or 500 for `all`.
    plot
        A picture to write, of the measured trade-off curves against the promised one.
    overwrite
        Replace the picture if it exists.
    """
    from geodp.evaluate.audit.membership import check_trials

    names = list(CLASS_NAMES) if mechanism == "all" else [str(as_mechanism(mechanism))]
    budget = Budget(epsilon=1 if epsilon is None and mu is None else epsilon, delta=delta, mu=mu)
    if trials is None:
        trials = 500 if mechanism == "all" else 2000
    check_trials(trials)
    if plot:
        checks.one_of("ending for --plot", plot.suffix.lower(), (".png", ".svg", ".pdf"))
        check_writable(plot, overwrite)
    print("NOT PRIVATE: this audit looks at exact values, of synthetic data only.\n")
    random = _randomness()
    replayed = _replay(names)
    tabled = _tables() & _bounds()
    read = _formats()
    games = _play(names, trials, budget)
    _difference(names[0], budget)
    if plot:
        from geodp.evaluate.audit.figure import trade_off_figure

        with atomic_output(plot, overwrite) as draft:
            trade_off_figure(games, budget).savefig(draft, dpi=150)
        print(f"\nWrote {plot}")
    if not (
        random and replayed and tabled and read and all(game.passed for game in games.values())
    ):
        print("\nA LEAK WAS FOUND. Do not publish with this installation.")
        sys.exit(1)
    print("\nNo leak was found.")


def _randomness() -> bool:
    from geodp.evaluate.audit import gate_audit, noise_is_fresh, picks_are_independent

    fresh, picks, gates = noise_is_fresh(), picks_are_independent(), gate_audit()
    print(f"Noise differs between builds and after a fork: {_verdict(fresh)}")
    print(f"The rows picked for a person do not depend on other people: {_verdict(picks)}")
    print("\nEach kind of noisy answer follows its stated distribution")
    for gate, passed in gates.items():
        print(f"  {gate:<18} {_verdict(passed)}")
    return fresh and picks and all(gates.values())


def _replay(names: list[str]) -> bool:
    from geodp.evaluate.audit import BUDGETS, SETTINGS, replay_audit

    print("\nRecord and replay, on neighbouring files, for every unit and kind of noise")
    cases = list(itertools.product(SETTINGS, BUDGETS))
    return not sum(_jobs(name, replay_audit, cases) for name in names)


def _tables() -> bool:
    from geodp.evaluate.audit import BUDGETS, TABLES, table_audit, units_of

    print("\nRecord and replay, on tables and values, in slices, with both kinds of noise")
    cases = {kind: itertools.product(units_of(kind), BUDGETS) for kind in TABLES}
    return not sum(_jobs(kind, table_audit, cases[kind]) for kind in TABLES)


def _bounds() -> bool:
    from geodp.evaluate.audit import BOUNDINGS, CHOICES, bounding_audit

    print("\nRecord and replay, on people in every tier, where geodp chooses the bound and noise")
    return not sum(_jobs(kind, bounding_audit, itertools.product(CHOICES)) for kind in BOUNDINGS)


def _jobs(name: str, replay: Callable[..., "Replay"], cases: Iterable[tuple[str, ...]]) -> int:
    """Replay each case of one mechanism or kind, report them in a line, and count the faults."""
    results = {case: replay(name, *case) for case in cases}
    ran = [result for result in results.values() if result.refusal is None]
    faults = [f"{case}: {fault}" for case, result in results.items() for fault in result.faults]
    _report(f"{name:<18} {len(ran)} jobs,", max((each.loss for each in ran), default=0), faults)
    return len(faults)


def _formats() -> bool:
    from geodp.evaluate.audit import FORMATS, format_audit

    print("\nRecord and replay, on ragged, odd, empty and stale rows, for every format")
    sound = True
    for name in FORMATS:
        result = format_audit(name)
        _report(f"{name:<18}{' refused,' if result.refusal else ''}", result.loss, result.faults)
        sound &= not result.faults
    return sound


def _report(label: str, loss: float, faults: Sequence[str]) -> None:
    line = f"  {label} largest loss {loss:.0%} of the promise: {_verdict(not faults)}"
    print(line, *faults, sep="\n    ")


def _play(names: list[str], trials: int, budget: Budget) -> dict[str, "Game"]:
    from geodp.evaluate.audit import membership_game

    print(
        f"\nMembership game against {budget}, with {trials:,} trials, at a confidence of 99.9999%"
    )
    games = {}
    for name, unit in itertools.product(names, ("row", "person")):
        label = f"{name}, per {unit}"
        try:
            game = games[label] = membership_game(name, trials, unit == "person", **vars(budget))
            print(
                f"  {label:<28} ε is at least {game.epsilon:.2f}: {_verdict(game.passed)}. "
                f"{_power(game)}"
            )
        except GeodpError as refusal:
            if len(names) == 1:
                raise
            print(f"  {label:<28} not played. {refusal}")
    return games


def _power(game: "Game") -> str:
    if math.isinf(game.noticeable):
        return "Too few trials to notice any overspend."
    return f"Would notice about {game.noticeable:.1f} times the budget or more."


def _difference(name: str, budget: Budget) -> None:
    from geodp.evaluate.audit import differencing_attacks

    print("\nDifferencing: how often an attacker tells whether you are home (a coin: 50%)")
    print(f"  {'attack on':<12}{'exact figures':>15}{'a release':>12}")
    for attack, (exact, private) in differencing_attacks(name, **vars(budget)).items():
        print(f"  {attack:<12}{exact:>15.0%}{private:>12.0%}")


def _verdict(passed: bool) -> str:
    return "ok" if passed else "FAILED"
