"""What a mechanism is given, and what it must return."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import ClassVar

from geodp.domain.arrays import Floats
from geodp.domain.axes.lattice import Lattice
from geodp.domain.errors import GeodpError
from geodp.domain.limits import DEFAULT_CELLS, MAX_CELLS
from geodp.domain.measurements import Measurements, NodeCounts, Option
from geodp.mechanisms.outline import Outline
from geodp.memory import GRID_CELL_BYTES, check_cells_fit
from geodp.trusted.queryable import MapQueryable


@dataclass(frozen=True, eq=False)
class Hints:
    """The public facts of a build, known before any data is read.

    Attributes
    ----------
    gaussian
        Whether the budget calls for Gaussian noise.
    depth_given
        Whether the user chose the lattice, so that a dense grid should be the lattice itself.
    workload
        The rectangles that will be asked, shape (n, 4), in lattice coordinates.
    max_cells
        The leaves, per slice, within which a mechanism stays when it picks sizes itself.
    cell_limit
        The leaves, per slice, beyond which a size that the user picked is refused.
    slices
        The slices that are measured together, and then count as one for those limits.
    outline
        If people are bounded in L2: the cells within which every count must stay.
    maps
        How many such maps the release holds.
    """

    lattice: Lattice
    gaussian: bool = False
    depth_given: bool = False
    workload: Floats | None = None
    max_cells: int = DEFAULT_CELLS
    cell_limit: int = MAX_CELLS
    slices: int = 1
    outline: Outline | None = None
    maps: int = 1

    @property
    def max_side(self) -> int:
        """The finest square grid within ``max_cells`` and the lattice."""
        return min(math.isqrt(self.max_cells), self.lattice.side)

    @property
    def max_depth(self) -> int:
        """The deepest full quadtree within ``max_cells`` and the lattice."""
        return self.max_side.bit_length() - 1

    def check_lattice(self) -> None:
        """Refuse a lattice that the user chose, if it is too large for a dense grid."""
        if self.depth_given:
            self.check_side(self.lattice.side, "Choose a smaller --depth, or leave it out.")

    def check_side(self, side: int, remedy: str) -> None:
        """Refuse a square grid that the user asked for, if it is too large."""
        if side**2 > self.cell_limit:
            raise GeodpError(
                f"A grid of {side:,} x {side:,} cells is over the limit of {self.cell_limit:,} "
                f"cells. {remedy}"
            )
        check_cells_fit(side**2 * self.maps, GRID_CELL_BYTES, remedy)


@dataclass(frozen=True, kw_only=True)
class Mechanism(ABC):
    """A way to spend a budget. Subclasses are frozen dataclasses whose fields are settings.

    A mechanism sees noisy answers only, so a fault in it can cost accuracy but not privacy.
    """

    name: ClassVar[str]

    def check(self, hints: Hints) -> None:  # noqa: B027
        """Raise GeodpError for a job that cannot be done, before any budget is spent."""

    def measures_together(self, slices: int) -> bool:
        """Whether ``measure`` takes that many slices at once. If not, it is run on each."""
        return slices == 1

    @abstractmethod
    def measure(self, queryable: MapQueryable, hints: Hints) -> Measurements:
        """Spend the budget. Return the noisy answers, and name the estimator that reads them."""

    def __str__(self) -> str:
        changed = [
            f"{field.name}={value!r}" if _is_short(value) else f"{field.name}=..."
            for field in fields(self)
            if (value := getattr(self, field.name)) is not field.default
            and not (_is_short(value) and value == field.default)
        ]
        return f"{self.name}({', '.join(changed)})" if changed else self.name


def for_least_squares(queryable: MapQueryable, **options: Option) -> Measurements:
    """Every count of a cell so far, for :func:`geodp.inference.least_squares.least_squares`."""
    counts = NodeCounts.of(queryable.rects, queryable.parents, queryable.answers)
    return Measurements(counts, "least_squares", options)


def _is_short(value: object) -> bool:
    if isinstance(value, tuple | list):
        return len(value) <= 32 and all(isinstance(item, int | float) for item in value)
    return isinstance(value, int | float | str | None)
