"""What a release says about itself. Everything here is public: declared or noisy."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from statistics import fmean
from typing import Any

from geodp.domain.about import About
from geodp.domain.axes.lattice import Lattice
from geodp.domain.axes.slices import Slices
from geodp.domain.bounds import Bounds
from geodp.domain.budget import Budget
from geodp.domain.unit import Unit
from geodp.version import __version__

FATES = ("kept", "unusable", "outside", "swapped", "ambiguous")
"""What became of a privacy unit.

``swapped``: outside, but inside with x and y exchanged. ``ambiguous``: it holds a value that can be
read in several ways. Releases of format 1 lack the last.
"""


@dataclass(frozen=True)
class Part:
    """One of the builds in a combined release.

    Attributes
    ----------
    slices
        The labels that its slices have in the whole.
    stages, time_reading, scale_error
        As in its own manifest.
    scale
        The factor by which its counts were scaled up.
    digest
        A hash of its noisy measurements, by which it is known if it is given again.
    """

    slices: tuple[str, ...]
    budget: Budget
    stages: dict[str, float]
    scale: float
    digest: str
    time_reading: dict[str, str] = field(default_factory=dict)
    scale_error: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """The guarantee of a release and how it was made.

    Attributes
    ----------
    mechanism
        Its name, with any settings that differ from the defaults.
    stages
        The fraction of the budget (of ε, or of μ²) that each stage was given.
    fates, fates_margin
        Noisy numbers of privacy units by fate, and the 95% margin of each.
    max_points
        The most points that one unit contributes; with ``tiers``, to the first of them.
    norm
        2 if that limit is on the L2 norm of their counts in cells or entries.
    tiers
        Whether the rows over the limit were counted too, more roughly, under higher limits.
    counted_rows
        Counts and intervals take in up to this many rows of each person; None for all. Each of the
        n rows of someone with more counts as ``counted_rows / n``.
    kept_share
        For people: a noisy estimate of the share of counted rows that were kept under
        ``max_points``; None if there were too few people to tell.
    rescaled
        Whether counts were divided by ``kept_share``, to estimate all rows.
    scale_error
        The relative standard error of that factor.
    clumping, drift, scaled_total
        The error of supposing that the other rows lie where the kept ones do. A count c, of
        ``scaled_total`` in all, gets the further variance
        c (1 - c / total) clumping + (c (1 - c / total) drift)².
    unused_delta
        The δ that the build was allowed and did without, since Laplace noise suited it better.
    slices
        The labels of the slices; empty if the release is one map.
    slice_axis
        The kind, periods and time zone of all the slices that were built, of which ``slices`` may
        be a selection. Releases of format 1 have labels only.
    time_reading
        The ``time`` column, if any, and the options that bear on how it was read.
    public_inputs
        Which of ``region``, ``exclude``, ``prior`` and ``workload`` shaped the release.
    parts
        The builds of a combined release; ``budget`` is then what they cost together.
    about
        The publisher's title and other words.
    count
        What is counted: ``"rows"``, or distinct ``"people"``.
    value, value_range
        The column that is summed, if any, and the range to which it was clamped.
    zones, flows
        The number of zones, which is 0 for a map; and whether entries have two, an origin and a
        destination.
    zone_rule, within
        How a row finds its zone: by ``"polygon"``, ``"cell"`` or ``"id"``, or the ``"nearest"``
        within this many metres.
    """

    budget: Budget
    unit: Unit
    lattice: Lattice
    mechanism: str
    stages: dict[str, float] = field(default_factory=dict)
    fates: dict[str, int] = field(default_factory=dict)
    fates_margin: int = 0
    max_points: int = 1
    norm: int = 1
    tiers: bool = False
    counted_rows: int | None = None
    kept_share: float | None = None
    rescaled: bool = False
    scale_error: float = 0.0
    clumping: float = 0.0
    drift: float = 0.0
    scaled_total: float = 0.0
    unused_delta: float | None = None
    slices: tuple[str, ...] = ()
    slice_axis: Slices | None = None
    time_reading: dict[str, str] = field(default_factory=dict)
    public_inputs: tuple[str, ...] = ()
    parts: tuple[Part, ...] = ()
    about: About = field(default_factory=About)
    count: str = "rows"
    value: str | None = None
    value_range: tuple[float, ...] | None = None
    zones: int = 0
    flows: bool = False
    zone_rule: str | None = None
    within: float | None = None
    version: str = __version__

    @property
    def scale_up(self) -> float:
        """The factor by which kept rows were multiplied."""
        return 1 / self.kept_share if self.rescaled and self.kept_share else 1.0

    def of_slices(self, labels: Sequence[str]) -> "Manifest":
        """The manifest of a selection. The builds in it may all be scaled wrongly the same way."""
        chosen = set(labels)
        errors = [part.scale_error for part in self.parts if chosen.intersection(part.slices)]
        error = fmean(errors) if errors else self.scale_error
        return replace(self, slices=tuple(labels), scale_error=error)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"slice_axis": self.slice_axis and self.slice_axis.to_json()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Manifest":
        """Fields that a file lacks take their defaults."""
        lattice = stored["lattice"] | {"bounds": Bounds(*stored["lattice"]["bounds"])}
        parts: dict[str, Any] = {
            "budget": Budget(**stored["budget"]),
            "unit": Unit(**stored["unit"]),
            "lattice": Lattice(**lattice),
            "slices": tuple(stored.get("slices", ())),
            "parts": tuple(
                Part(**own | {"slices": tuple(own["slices"]), "budget": Budget(**own["budget"])})
                for own in stored.get("parts", ())
            ),
            "about": About(**stored.get("about", {})),
            "slice_axis": (axis := stored.get("slice_axis")) and Slices.from_json(axis),
            "public_inputs": tuple(stored.get("public_inputs", ())),
        }
        if parts["unit"].kind == "person" and not stored.get("rescaled"):
            parts["counted_rows"] = stored.get("counted_rows", stored.get("max_points", 1))
        if stored.get("value_range") is not None:
            parts["value_range"] = tuple(stored["value_range"])
        return cls(**stored | parts)
