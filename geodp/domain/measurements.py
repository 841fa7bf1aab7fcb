"""What a mechanism measured. All of it is public or noisy, and a release stores it.

Counts are of the rows that were kept, before any scaling, prior or mask. Tables have row 0 in
the south.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from geodp.domain.answers import Answers
from geodp.domain.arrays import Bools, Floats, Ints, Rects

Option = bool | int | float | str | None


class Nodes(NamedTuple):
    """A tree of rectangles. The root is node 0; siblings are consecutive and tile their parent."""

    rects: Rects
    parents: Ints


@dataclass(frozen=True, eq=False)
class NodeCounts:
    """Independent noisy counts of a tree's nodes. A node may have any number of them."""

    nodes: Nodes
    cells: Ints = field(metadata={"differenced": True})
    counts: Ints
    variances: Floats

    @classmethod
    def of(cls, rects: Rects, parents: Ints, answers: Sequence[Answers]) -> "NodeCounts":
        return cls(Nodes(rects, parents), *map(np.concatenate, zip(*answers, strict=True)))

    def is_well_formed(self) -> bool:
        return (
            self.cells.shape == self.counts.shape == self.variances.shape == (self.cells.size,)
            and 0 <= self.cells.min() <= self.cells.max() < len(self.nodes.rects)
            and bool(self.variances.min() > 0)
        )


@dataclass(frozen=True, eq=False)
class QuadtreeCounts:
    """One noisy count for each node of a quadtree, as accurate as the budget spent on it.

    Attributes
    ----------
    counts, steps
        Per node. A count bought with s of a location's 256 steps has about the variance
        2 (256 / s)² / ε² with Laplace noise, and 2 (256 / s) / ε² with Gaussian noise. A node
        with no steps was not counted.
    total, total_variance
        A further count of the root.
    epsilon
        What all the steps of a location buy, per point.
    """

    nodes: Nodes
    counts: Floats
    steps: Ints
    total: float
    total_variance: float
    epsilon: float
    gaussian: bool

    def is_well_formed(self) -> bool:
        size = len(self.nodes.rects)
        return (
            self.counts.shape == self.steps.shape == (size,)
            and np.array_equal(self.nodes.parents[1:], self.nodes.parents[1::4].repeat(4))
            and bool(self.steps.min() >= 0)
            and self.epsilon > 0
        )


@dataclass(frozen=True, eq=False)
class SlicedCounts:
    """Counts of a quadtree over all slices together, and of some of its nodes slice by slice.

    Attributes
    ----------
    counts, variances
        For each of the ``cells``: a row of counts, one for each slice, and the variance of each.
    """

    pooled: QuadtreeCounts
    cells: Ints = field(metadata={"differenced": True})
    counts: Floats
    variances: Floats

    @property
    def slice_count(self) -> int:
        return self.counts.shape[1]

    def is_well_formed(self) -> bool:
        return (
            self.counts.ndim == 2
            and self.cells.shape == self.variances.shape == self.counts.shape[:1]
            and 0 <= self.cells.min() <= self.cells.max() < len(self.pooled.counts)
            and bool(self.variances.min() > 0)
        )


@dataclass(frozen=True, eq=False)
class ProductAnswers:
    """The table ``y @ counts @ x.T`` with noise, row by row, or only its entries in ``keep``.

    The counts are those of a square grid, reshaped to fit: ``x = [[1]]`` makes them one column.
    """

    y: Ints
    x: Ints
    answers: Ints
    variance: float
    keep: Bools | None = None

    @property
    def side(self) -> int:
        return round((self.y.shape[1] * self.x.shape[1]) ** 0.5)

    def is_well_formed(self) -> bool:
        asked = len(self.y) * len(self.x) if self.keep is None else self.keep.sum()
        return self.y.ndim == self.x.ndim == 2 and self.answers.shape == (asked,)


@dataclass(frozen=True, eq=False)
class PairedAnswers:
    """``y[i] @ counts @ x[i]`` with noise for each i, where the counts are a square grid's."""

    y: Ints
    x: Ints
    answers: Ints
    variance: float

    @property
    def side(self) -> int:
        return self.y.shape[1]

    def is_well_formed(self) -> bool:
        return self.y.shape == self.x.shape == (self.answers.size, self.side)


@dataclass(frozen=True, eq=False)
class SyntheticPoints:
    """Points on a square grid, picked by exponential mechanisms, that stand for a noisy total."""

    points: Ints
    total: float

    def is_well_formed(self) -> bool:
        return self.points.shape == (len(self.points),) * 2 and bool(self.points.sum() > 0)


@dataclass(frozen=True, eq=False)
class NoisyTable:
    """Every entry of a table on zones, with independent noise.

    Attributes
    ----------
    parts
        By part, slice and place, in units of ``step`` rows. There is one part, the count; or if a
        value is summed, a low and a high one: see :mod:`geodp.trusted.table`.
    scale, variance
        Of the noise on each part, in rows. The scale is Laplace's, or σ if ``gaussian``.
    total
        A further noisy count of all the entries together, and its variance.
    """

    parts: Ints
    step: float
    scale: float
    variance: float
    gaussian: bool
    total: tuple[float, float] | None = None

    def of_slices(self, chosen: Sequence[int]) -> "NoisyTable":
        return replace(self, parts=self.parts[:, chosen], total=None)


@dataclass(frozen=True, eq=False)
class Measurements:
    """Everything that was measured for one map, and the estimator that the mechanism chose.

    Attributes
    ----------
    estimator, options
        A name in :data:`geodp.inference.estimators.ESTIMATORS`, and its keyword arguments.
    bias_check
        Where the estimate is biased: counts of a coarse map, which set its error.
    """

    answers: (
        NodeCounts
        | QuadtreeCounts
        | SlicedCounts
        | ProductAnswers
        | PairedAnswers
        | SyntheticPoints
    )
    estimator: str
    options: dict[str, Option] = field(default_factory=dict)
    bias_check: NodeCounts | None = None

    def is_well_formed(self) -> bool:
        return bool(self.estimator)
