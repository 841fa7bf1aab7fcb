"""A release's guarantee in words. Everything here comes from the manifest, so it is public."""

import re
from typing import TYPE_CHECKING

from geodp.accounting.belief import belief_after
from geodp.accounting.conversions import gaussian_epsilon, gaussian_mu
from geodp.accounting.estimand import counted_words, limit_words, value_words
from geodp.accounting.rounding import percent, round_up
from geodp.accounting.table_words import contents_words, rule_words, shape_words
from geodp.domain.budget import Budget
from geodp.domain.unit import Unit

if TYPE_CHECKING:
    from geodp.domain.manifest import Manifest

_WEAKEST = "next to no protection"
# By the most that a belief of 10% can grow to; the limits are those of ε = 0.5, 2 and 5.
_STRENGTHS = {0.155: "strict", 0.451: "moderate", 0.943: "loose", 1: _WEAKEST}

# A release does not record what its ids stand for, and no budget covers drivers and riders both.
_OWN_IDS = (
    "It joins several builds, and the guarantee holds for someone whose rows have one id in each. "
    "If some builds took other people's ids, such as drivers' in place of riders', each protects "
    "only its own."
)

_PUBLIC_INPUTS = {
    "region": "Only points inside a public region were counted, and no count is placed outside.",
    "exclude": "Points inside public excluded areas were dropped, and no count is placed there.",
    "prior": "Counts were spread within their cells by a public data set, which is not protected.",
    "workload": "The budget was directed by a public list of expected queries.",
}


def plain_words(manifest: "Manifest") -> str:
    """One short paragraph on what a release protects, for readers who are not experts."""
    budget, unit = manifest.budget, manifest.unit
    sentences = [
        f"These counts carry random noise that protects {unit} with {definition(budget)} "
        f"({budget}).",
        weakness(budget),
        belief_words(budget, _secret(unit)),
        _caveat(unit),
        _OWN_IDS * (unit.kind == "person" and len(manifest.parts) > 1),
        contents_words(manifest),
        value_words(manifest),
        counted_words(manifest),
    ]
    return " ".join(filter(None, sentences))


def disclosure(manifest: "Manifest") -> str:
    """A statement in Markdown, to publish beside the data."""
    facts = "\n".join(f"| {name} | {_text(fact)} |" for name, fact in _facts(manifest).items())
    lists = {
        "Before the noise": _before(manifest),
        "After the noise": _after(manifest),
        "What is not protected": _unprotected(manifest.unit, manifest.budget),
    }
    parts = ["# Privacy statement", _text(plain_words(manifest)), f"| | |\n|---|---|\n{facts}"]
    for title, items in lists.items():
        parts += [f"## {title}", "\n".join(f"- {item}" for item in items if item)]
    return "\n\n".join(parts)


def definition(budget: Budget) -> str:
    return f"{'Gaussian ' * (budget.mu is not None)}differential privacy"


def strength_words(budget: Budget) -> str:
    after = belief_after(budget, 0.1)
    return next(words for most, words in _STRENGTHS.items() if after <= most)


def weakness(budget: Budget) -> str:
    """A warning for a budget that hardly protects, else nothing."""
    return f"A budget this large gives {_WEAKEST}." if strength_words(budget) == _WEAKEST else ""


def belief_words(budget: Budget, secret: str, prior: float = 0.1) -> str:
    """The Bayesian reading of a budget, in a sentence."""
    odds = ", in 99 releases out of 100" if budget.gaussian else ""
    return (
        f"Someone {100 * prior:g}% sure beforehand {secret} can be at most "
        f"{percent(belief_after(budget, prior))} sure afterwards{odds}."
    )


def _secret(unit: Unit) -> str:
    whose = "row" if unit.kind == "row" else "person"
    claim = "is in the data" if unit.neighbours == "add-remove" else "was at a certain place"
    when = {None: "", "day": " on a given day"}.get(unit.per, f" in a given {unit.per}")
    return f"that a given {whose} {claim}{when}"


def _caveat(unit: Unit) -> str:
    if unit.kind == "person" and not unit.per:
        return ""
    return f"A person who appears in several {unit.per or 'row'}s is protected less."


def _facts(manifest: "Manifest") -> dict[str, str]:
    from geodp.domain.axes import selection

    budget, unit, lattice = manifest.budget, manifest.unit, manifest.lattice
    change = "added or removed" if unit.neighbours == "add-remove" else "replaced by another"
    bought = any("bounds" in stage for stage in manifest.stages)
    facts = {
        "Definition": _formal(budget) + _unused_delta(manifest),
        "Budget": str(budget),
        "Privacy unit": str(unit),
        "Neighbours": f"{unit.neighbours}: data sets that differ by one unit {change}",
        "Bounds": ", ".join(f"{edge:.10g}" for edge in lattice.bounds)
        + f" (west, south, east, north) in {lattice.crs}, "
        + ("found with part of the budget" if bought else "declared in advance"),
        "Finest cell": f"1/{lattice.side:,} of the bounds each way" * (not manifest.zones),
        "Table": shape_words(manifest) if manifest.zones else "",
        "Slices": selection.describe(manifest),
        "Mechanism": manifest.mechanism,
        "Noise": f"{'Rounded Gaussian' if budget.gaussian else 'Discrete Laplace'}, sampled "
        "exactly from the operating system's randomness",
        "Budget by stage": ", ".join(
            f"{stage} {100 * share:.3g}%" for stage, share in manifest.stages.items()
        ),
        "Software": f"geodp {manifest.version}",
    }
    return {name: fact for name, fact in facts.items() if fact}


def _formal(budget: Budget) -> str:
    if not budget.gaussian:
        return "Pure ε-differential privacy, with a trusted curator"
    mu = gaussian_mu(budget)
    if budget.mu is None:
        return f"(ε, δ)-differential privacy, met as μ-GDP at μ = {round_up(mu)}; trusted curator"
    implied = f"ε = {round_up(gaussian_epsilon(mu, 1e-6))} at δ = 1e-06"
    return f"μ-Gaussian differential privacy, which implies {implied}; trusted curator"


def _unused_delta(manifest: "Manifest") -> str:
    if manifest.unused_delta is None:
        return ""
    return (
        f". The build was allowed δ = {manifest.unused_delta:g} for Gaussian noise, and chose from "
        "noisy answers to do without"
    )


def _before(manifest: "Manifest") -> list[str]:
    unit = manifest.unit
    misplaced = "lay outside the bounds, at 0, 0, or " * (manifest.zone_rule != "id")
    return [
        f"Rows were dropped if they {misplaced}lacked a needed value.",
        "Each row is in at most one slice; rows in none were dropped." * bool(manifest.slices),
        limit_words(manifest) * (unit.kind == "person"),
        "Each row stood for a number of different people." * (unit.kind == "counted"),
        _text(value_words(manifest)),
        rule_words(manifest) if manifest.zones else "Points were tallied in the finest cells.",
    ]


def _after(manifest: "Manifest") -> list[str]:
    scaling = "Counts are of the points kept under the limit, not of all rows."
    if manifest.rescaled:
        scaling = "Counts were scaled up by the noisy share kept."
    whole = "table" if manifest.zones else "map"
    cut = "a zone that an area cuts" if manifest.zones else "a cell"
    return [
        f"The noisy measurements were combined into one {whole}. Counts are estimates and "
        "need not be whole numbers. A small one may be noise alone, and a zero does not show "
        "that nobody was there.",
        f"{scaling} {counted_words(manifest)}".strip() * (manifest.unit.kind == "person"),
        f"Intervals allow for the noise and for where points lie within {cut}."
        + " They also allow for the scaling, and for frequent visitors having places of their own."
        * manifest.rescaled,
        *(words for name, words in _PUBLIC_INPUTS.items() if name in manifest.public_inputs),
        f"Every query, export and tile comes from that {whole}, and reveals nothing further.",
    ]


def _unprotected(unit: Unit, budget: Budget) -> list[str]:
    several = f"{unit.per or ('id' if unit.kind == 'person' else 'row')}s"
    return [
        "Patterns that many people share, such as that a place is busy, and what follows from "
        "them about anyone.",
        f"A person with several {several}, or a group such as a household, is protected less: "
        + _group_words(budget),
        "Other releases about the same people. Their budgets add to this one.",
        "The settings listed here, which are taken to have been chosen without the data.",
        "The original data, which the publisher must keep safe.",
    ]


def _group_words(budget: Budget) -> str:
    """The guarantee for N units. μ grows as N does; at a fixed δ, ε grows faster."""
    if not budget.gaussian:
        return "N units together at N times ε."
    mu, delta = gaussian_mu(budget), budget.delta or 1e-6
    cases = (f"ε = {round_up(gaussian_epsilon(n * mu, delta))} for {n}" for n in (2, 10, 30))
    return (
        f"N units together at N times μ = {round_up(mu)}. At δ = {delta:g} that is "
        f"{', '.join(cases)} units."
    )


def _text(value: str) -> str:
    """Keep labels and names from acting as Markdown or HTML."""
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(value.split()))
