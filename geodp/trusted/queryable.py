"""The one object through which a mechanism learns about the data."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from geodp.domain.answers import Answers
from geodp.domain.arrays import Bools, Floats, Ints, Rects
from geodp.domain.axes.lattice import Lattice
from geodp.domain.budget import WHOLE
from geodp.geometry.partition import Partition, Pieces
from geodp.trusted.calibration import Calibration
from geodp.trusted.exact import Tally
from geodp.trusted.meter import Meter
from geodp.trusted.noise import Noise

ROOT = np.array([0])
ROOT.flags.writeable = False

_TOTAL_SHARE = WHOLE // 50


class MapQueryable:
    """Holds a tally, a partition of the lattice and a budget of ``WHOLE`` shares per location.

    A mechanism splits leaves for free and pays to measure them. Further primitives are
    functions in this package that take a curator; each charges ``_meter`` before it passes
    anything from ``_tally`` through ``_noise``. Code outside the package may not touch those.

    Attributes
    ----------
    answers
        Every noisy count given so far, for the final estimate.
    """

    def __init__(
        self,
        tally: Tally,
        lattice: Lattice,
        calibration: Calibration,
        noise: Noise,
        total: Answers | None = None,
    ) -> None:
        self._tally, self._lattice = tally, lattice
        self._calibration, self._noise = calibration, noise
        self._partition = Partition(lattice.whole)
        self._meter = Meter(self._partition)
        self._total = total
        self.answers: list[Answers] = [] if total is None else [total]

    @property
    def lattice(self) -> Lattice:
        return self._lattice

    @property
    def calibration(self) -> Calibration:
        """The noise that shares buy. It already allows for the limit per person."""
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
        cells, shares = np.array(cells).reshape(-1), np.array(shares)
        self._meter.charge(cells, shares)
        exact = self._tally.count(self.rects.take(cells, axis=0))
        noisy: Ints = np.empty(len(cells), np.int64)
        variances: Floats = np.empty(len(cells))
        for share, members in _by_share(np.broadcast_to(shares, len(cells))):
            noisy[members] = self._add_noise(exact[members], share)
            variances[members] = self._calibration.variance(share)
        self.answers.append(Answers(cells, noisy, variances))
        return self.answers[-1]

    def noisy_total(self) -> float:
        """A noisy number of points, at least 1, for sizing. Ask before the first split.

        It is free if the first stage counted the same thing, and otherwise costs 2%.
        """
        if self._total is None:
            self._total = self.measure(ROOT, _TOTAL_SHARE)
        return max(float(self._total.counts[0]), 1.0)

    def _add_noise(self, exact: Ints, share: int, sensitivity: Fraction | int = 1) -> Ints:
        """For a share already charged. The sensitivity is L2 with Gaussian noise, else L1."""
        return self._calibration.add_noise(self._noise, exact, share, sensitivity)


def _by_share(shares: Ints) -> Iterator[tuple[int, Ints | slice]]:
    """Each distinct share, with the positions that have it."""
    if len(shares) and np.all(shares == shares[0]):
        yield int(shares[0]), slice(None)
    elif len(shares):
        order = np.argsort(shares, kind="stable")
        for members in np.split(order, np.flatnonzero(np.diff(shares[order])) + 1):
            yield int(shares[members[0]]), members
