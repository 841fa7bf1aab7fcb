"""The public facts that decide which rows count, and under which key."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from geodp.domain.arrays import Bools, Floats
from geodp.domain.axes.product import Axes
from geodp.domain.measure import Measure
from geodp.domain.unit import Unit
from geodp.engine.keyspace import KeySpace


class PointFilter(Protocol):
    """Where points may count. It can be pickled."""

    def contains(self, x: Floats, y: Floats) -> Bools:
        """Whether each point, in the lattice's CRS, counts."""


@dataclass(frozen=True)
class Scope:
    """Where to count, whom and what."""

    axes: Axes
    unit: Unit
    measure: Measure = field(default_factory=Measure)
    mask: PointFilter | None = None

    @cached_property
    def space(self) -> KeySpace:
        """A layer of counts for each slice and then, if a value is summed, a layer of sums."""
        axes = self.axes
        layers = axes.slice_count * (1 if self.measure.value_range is None else 2)
        depth = axes.lattice.depth if axes.zones is None else None
        return KeySpace(math.prod(axes.place_shape), layers, depth)
