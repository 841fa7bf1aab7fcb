"""Whether releases fit together, and the manifest of their combination."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

from geodp.accounting.combined import combined_budget
from geodp.domain.about import About
from geodp.domain.axes.selection import periods_of
from geodp.domain.axes.slices import Slices
from geodp.domain.errors import GeodpError
from geodp.domain.limits import MAX_SLICES
from geodp.domain.manifest import Manifest, Part
from geodp.release.soundness import conforms
from geodp.version import __version__

_MUST_AGREE: dict[str, Callable[[Manifest], Any]] = {
    "number of --zones": lambda own: own.zones,
    "flows": lambda own: own.flows,
    "--crs": lambda own: own.lattice.crs,
    "--bounds": lambda own: " ".join(map(repr, map(float, own.lattice.bounds))),
    "--depth": lambda own: own.lattice.depth,
    "privacy unit": lambda own: str(own.unit),
    "--time, which defines the unit": lambda own: own.unit.per and own.time_reading.get("time"),
    "--neighbours": lambda own: own.unit.neighbours,
    "--mechanism": lambda own: own.mechanism.partition("(")[0],
    "--count": lambda own: own.count,
    "--value": lambda own: (own.value, own.value_range),
}


def combined_manifest(
    names: Sequence[str], manifests: Sequence[Manifest], parts: Sequence[Sequence[Part]]
) -> Manifest:
    """From each release's name, manifest, and parts under its own labels. Refuses a misfit."""
    _check_fit(names, manifests, parts)
    axis, prefixes = _axis(names, manifests)
    named = tuple(
        replace(part, slices=_labels(prefix, part.slices))
        for prefix, own in zip(prefixes, parts, strict=True)
        for part in own
    )
    present = {label for part in named for label in part.slices}
    whole = replace(
        manifests[0],
        slices=tuple(label for label in axis.labels if label in present),
        slice_axis=axis,
        parts=named,
        version=__version__,
    )
    spans = [periods_of(replace(whole, slices=part.slices)) for part in named]
    inputs = {name: None for own in manifests for name in own.public_inputs}
    words = manifests[0].about.given.items()
    shared = {k: v for k, v in words if all(getattr(own.about, k) == v for own in manifests)}
    return replace(
        whole,
        budget=combined_budget(named, spans, whole.unit, axis.timezone),
        stages=_means([part.stages for part in named]),
        fates={fate: sum(own.fates.get(fate, 0) for own in manifests) for fate in whole.fates},
        fates_margin=math.ceil(math.hypot(*(own.fates_margin for own in manifests))),
        public_inputs=tuple(inputs),
        about=About(**shared),
        **_limits(manifests),
    ).of_slices(whole.slices)


def stored_order(manifest: Manifest, manifests: Sequence[Manifest]) -> list[str]:
    """The labels in the whole of the releases' slices, release after release."""
    parts, labels = iter(manifest.parts), []
    for own in manifests:
        before = [label for part in own.parts for label in part.slices]
        after = [label for _ in own.parts or [own] for label in next(parts).slices]
        renamed = dict(zip(before, after, strict=False))
        labels += [renamed[label] for label in own.slices] if before else after
    return labels


def _check_fit(
    names: Sequence[str], manifests: Sequence[Manifest], parts: Sequence[Sequence[Part]]
) -> None:
    seen: dict[str, str] = {}
    for name, manifest, own in zip(names, manifests, parts, strict=True):
        for option, value in _MUST_AGREE.items():
            if (theirs := value(manifest)) != (first := value(manifests[0])):
                raise GeodpError(
                    f"Releases {names[0]} and {name} differ in their {option}: {first!s:.80} "
                    f"against {theirs!s:.80}. Only releases built alike can be combined."
                )
        for part in own:
            if part.digest in seen:
                raise GeodpError(
                    f"Releases {seen[part.digest]} and {name} hold the same build, which would be "
                    "counted twice. Give it once."
                )
            seen[part.digest] = name


def _axis(names: Sequence[str], manifests: Sequence[Manifest]) -> tuple[Slices, Sequence[str]]:
    """The slices of the whole, and what to put before each release's own labels."""
    if (count := sum(len(own.slices) or 1 for own in manifests)) > MAX_SLICES:
        raise GeodpError(
            f"Together these releases have {count:,} slices, and the limit is {MAX_SLICES:,}. "
            "Combine fewer of them."
        )
    axes = [own.slice_axis for own in manifests]
    if any(axis and axis.periods for axis in axes):
        if joined := Slices.joined(axes):
            return joined, [""] * len(axes)
        raise _misfit_of_periods(names, axes)
    for name in names:
        if not (name and conforms(name, str)) or names.count(name) > 1:
            raise GeodpError(f"{name!r} cannot name a slice. Give each release a name of its own.")
    factor, axis = Slices("category", tuple(names)), axes[0]
    if axis and len(set(axes)) == 1 and all(each.kind != "category" for each in axis.factors):
        return Slices.of_factors([factor, *axis.factors]), names
    labels = [
        label
        for name, own in zip(names, manifests, strict=True)
        for label in _labels(name, own.slices)
    ]
    if len(set(labels)) < len(labels):
        raise GeodpError("Two slices of these releases would have one label. Rename a release.")
    return Slices("category", tuple(labels)), names


def _misfit_of_periods(names: Sequence[str], axes: Sequence[Slices | None]) -> GeodpError:
    for (one, first), (other, second) in combinations(zip(names, axes, strict=True), 2):
        pair = f"Releases {one} and {other}"
        periods = [axis.periods for axis in (first, second) if axis and axis.periods]
        if len(periods) == 1:
            return GeodpError(
                f"Of releases {one} and {other}, only one was built with a period, so the other "
                "may count the same rows. Build all with one, as in --slices 2024-03-01."
            )
        if len(periods) == 2 and not Slices.joined([first, second]):
            if periods[0].timezone != periods[1].timezone:
                return GeodpError(f"{pair} differ in their --timezone. Build them with the same.")
            if both := [a for a in periods[0].spans if any(map(a.meets, periods[1].spans))]:
                return GeodpError(
                    f"{pair} overlap in {both[0]}, whose rows would count twice. Leave one out."
                )
            return GeodpError(f"{pair} cut their periods into different --slices. Use the same.")
    return GeodpError("The periods of these releases do not fit together. Build them alike.")


def _labels(prefix: str, own: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"{prefix} {label}".strip() for label in own or ("",))


def _means(stages: Sequence[dict[str, float]]) -> dict[str, float]:
    names = dict.fromkeys(name for own in stages for name in own)
    return {name: sum(own.get(name, 0) for own in stages) / len(stages) for name in names}


def _limits(manifests: Sequence[Manifest]) -> dict[str, Any]:
    """What the manifest says of people: the widest limit, and the mean share that was kept."""
    shares = [own.kept_share for own in manifests if own.kept_share]
    counted = [own.counted_rows for own in manifests if own.counted_rows]
    return {
        "max_points": max(own.max_points for own in manifests),
        "counted_rows": min(counted, default=None),
        "kept_share": sum(shares) / len(shares) if shares else None,
        "rescaled": any(own.rescaled for own in manifests),
        "clumping": max(own.clumping for own in manifests),
        "drift": max(own.drift for own in manifests),
        "scaled_total": sum(own.scaled_total for own in manifests),
        "norm": max(own.norm for own in manifests),
        "tiers": any(own.tiers for own in manifests),
        "unused_delta": max(own.unused_delta or 0 for own in manifests) or None,
    }
