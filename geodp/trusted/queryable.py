"""The one object through which a mechanism learns about a map."""

from collections.abc import Callable, Iterator
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from geodp.domain.answers import Answers
from geodp.domain.arrays import Bools, Floats, Ints, Rects
from geodp.domain.axes.lattice import Lattice
from geodp.domain.budget import WHOLE
from geodp.domain.measurements import NoisyTable
from geodp.geometry.partition import Partition, Pieces
from geodp.trusted.calibration import Calibration
from geodp.trusted.meter import Meter
from geodp.trusted.noise import Noise
from geodp.trusted.table import ONE, MapView

ROOT = np.array([0])
ROOT.flags.writeable = False

_TOTAL_SHARE = WHOLE // 50


class MapQueryable:
    """Holds exact counts, a partition of the lattice and a budget of ``WHOLE`` shares per location.

    A mechanism splits leaves for free and pays to measure them. Further primitives are
    functions in this package that take a queryable; each charges ``_meter`` before it passes
    anything from ``_exact`` through ``_noise``. Code outside the package may not touch those.

    Attributes
    ----------
    answers
        Every noisy count given so far, for the final estimate.
    """

    def __init__(
        self,
        exact: MapView,
        calibration: Calibration,
        noise: Noise,
        total: Answers | None = None,
    ) -> None:
        self._exact = exact
        self._calibration, self._noise = calibration, noise
        self._partition = Partition(exact.lattice.whole)
        self._meter = Meter(self._partition)
        if total is not None:  # It is given in rows.
            row = exact.row_weight
            total = Answers(total.cells, total.counts * row, total.variances * row**2)
        self._total = total
        self.answers: list[Answers] = [] if total is None else [total]

    @property
    def lattice(self) -> Lattice:
        return self._exact.lattice

    @property
    def row_weight(self) -> int:
        """What one row adds to a count: 1, or a large number if weights are in fixed point."""
        return self._exact.row_weight

    @property
    def calibration(self) -> Calibration:
        """The noise that shares buy. It already allows for the contribution bound."""
        return self._calibration

    @property
    def rects(self) -> Rects:
        return self._partition.rects

    @property
    def parents(self) -> Ints:
        return self._partition.parents

    @property
    def is_leaf(self) -> Bools:
        return self._partition.is_leaf

    def remaining(self, cells: ArrayLike = ROOT) -> Ints:
        """The shares left in each leaf."""
        return self._meter.remaining(cells)

    def split(self, cells: ArrayLike, columns: ArrayLike, rows: ArrayLike) -> Pieces:
        """Cut leaves into grids; see :meth:`Partition.split`."""
        pieces = self._partition.split(cells, columns, rows)
        self._meter.inherit(cells, pieces)
        return pieces

    def cut(self, cells: ArrayLike, axis: int, lines: Ints) -> Pieces:
        """Cut leaves in two; see :meth:`Partition.cut`."""
        pieces = self._partition.cut(cells, axis, lines)
        self._meter.inherit(cells, pieces)
        return pieces

    def measure(self, cells: ArrayLike, shares: ArrayLike) -> Answers:
        """Noisy counts of distinct leaves, for one share each or the same share for all.

        Leaves are disjoint, so a point moves one count by one, and loses only the share that
        was charged to its own leaf.
        """
        self.answers.append(self._measured(cells, shares, self._exact.count))
        return self.answers[-1]

    def measure_slices(self, cells: ArrayLike, shares: ArrayLike, groups: ArrayLike) -> Answers:
        """Like ``measure``, with a column of counts for each group of slices.

        ``groups`` numbers the group of each slice, from 0. A point is in one, and moves one count.
        """
        return self._measured(cells, shares, _grouped(self._exact.count_by_slice, groups))

    def measure_values(self, cells: ArrayLike, share: int, groups: ArrayLike) -> NoisyTable:
        """Like ``measure_slices``, for the low and high parts of a summed value.

        A whole row's two parts add up to ``ONE``, so together they move as far as a count does.
        """
        parts = _grouped(lambda rects: self._exact.parts_by_slice(rects).swapaxes(0, 1), groups)
        weight = ONE // self.row_weight
        noisy = self._measured(cells, share, parts, weight).counts.transpose(1, 2, 0)
        return self._calibration.described(noisy, 1 / ONE, share, weight)

    def noisy_total(self) -> float:
        """A noisy number of points, at least 1, for sizing. Ask before the first split.

        It is free if the first stage counted the same thing, and otherwise costs 2%.
        """
        if self._total is None:
            self._total = self.measure(ROOT, _TOTAL_SHARE)
        return max(float(self._total.counts[0]), 1.0)

    def _measured(
        self,
        cells: ArrayLike,
        shares: ArrayLike,
        count: Callable[[Rects], Ints],
        sensitivity: int = 1,
    ) -> Answers:
        cells, shares = np.array(cells).reshape(-1), np.array(shares)
        self._meter.charge(cells, shares)
        exact = count(self.rects.take(cells, axis=0))
        noisy: Ints = np.empty(exact.shape, np.int64)
        variances: Floats = np.empty(len(cells))
        for share, members in _by_share(np.broadcast_to(shares, len(cells))):
            answers = self._add_noise(exact[members].ravel(), share, sensitivity)
            noisy[members] = answers.reshape(-1, *exact.shape[1:])
            variances[members] = self._calibration.variance(share, sensitivity)
        return Answers(cells, noisy, variances)

    def _add_noise(self, exact: Ints, share: int, sensitivity: Fraction | int = 1) -> Ints:
        """For a share already charged. The sensitivity is L2 with Gaussian noise, else L1."""
        return self._calibration.add_noise(self._noise, exact, share, sensitivity)


def _grouped(count: Callable[[Rects], Ints], groups: ArrayLike) -> Callable[[Rects], Ints]:
    """``count``, with its last axis added up by group."""
    numbers = np.array(groups).astype(np.intp, casting="safe")
    order = np.argsort(numbers, kind="stable")
    starts = np.flatnonzero(np.diff(numbers[order], prepend=-1))
    if not np.array_equal(numbers[order][starts], np.arange(len(starts))):
        raise ValueError("Groups must be numbered from 0, with none left out.")
    return lambda rects: np.add.reduceat(count(rects)[..., order], starts, axis=-1)


def _by_share(shares: Ints) -> Iterator[tuple[int, Ints | slice]]:
    """Each distinct share, with the positions that have it."""
    if len(shares) and np.all(shares == shares[0]):
        yield int(shares[0]), slice(None)
    elif len(shares):
        order = np.argsort(shares, kind="stable")
        for members in np.split(order, np.flatnonzero(np.diff(shares[order])) + 1):
            yield int(shares[members[0]]), members
