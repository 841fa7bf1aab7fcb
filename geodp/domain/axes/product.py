"""The axes of a table, taken together."""

from dataclasses import dataclass
from typing import Protocol

from geodp.domain.arrays import Floats, Ints
from geodp.domain.axes.lattice import Lattice
from geodp.domain.axes.slices import Slices


class ZoneAxis(Protocol):
    """A public list of zones. Each row is looked up by itself, and is in at most one zone."""

    def __len__(self) -> int: ...

    def of_points(self, x: Floats, y: Floats) -> Ints:
        """The zone of each point, given in the lattice's CRS, or -1."""

    def of_id(self, value: object) -> int:
        """The zone that an id names, or -1."""


@dataclass(frozen=True)
class Axes:
    """What a table is keyed by: a *place* and, if there are slices, a slice.

    A place is a cell of the lattice; or a zone, if there are ``zones``; or with ``flows``, an
    origin and a destination zone. With zones, the lattice only gives the bounds and the CRS.
    """

    lattice: Lattice
    slices: Slices | None = None
    zones: ZoneAxis | None = None
    flows: bool = False

    @property
    def slice_count(self) -> int:
        return len(self.slices.labels) if self.slices else 1

    @property
    def place_shape(self) -> tuple[int, ...]:
        if self.zones is None:
            return self.lattice.side, self.lattice.side
        return (len(self.zones),) * (2 if self.flows else 1)
