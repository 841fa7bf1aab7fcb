from fractions import Fraction

import numpy as np
import pytest

from geodp.domain.axes.lattice import Lattice
from geodp.domain.bounds import Bounds
from geodp.inference.estimators import estimate
from geodp.mechanisms import as_mechanism
from geodp.mechanisms.base import Hints
from geodp.trusted.calibration import Calibration
from geodp.trusted.noise import Noise
from geodp.trusted.queryable import MapQueryable
from tests.tables import range_error, rms


class TableTally:
    """Counts in a table of the lattice's cells, row 0 in the south."""

    row_weight = 1

    def __init__(self, table, lattice):
        self.lattice = lattice
        self.below = np.pad(np.asarray(table, np.int64).cumsum(0).cumsum(1), (1, 0))

    def count(self, rects):
        x0, y0, x1, y1 = np.asarray(rects).T
        return self.below[y1, x1] - self.below[y0, x1] - self.below[y1, x0] + self.below[y0, x0]


@pytest.fixture
def tree_of(rng):
    """Run a mechanism on a square table of counts, which is the lattice, with seeded noise."""

    def run(mechanism, table, strength=1, gaussian=False, **hints):
        lattice = Lattice(Bounds(0, 0, 1, 1), len(table).bit_length() - 1)
        calibration = Calibration(Fraction(strength), gaussian)
        queryable = MapQueryable(TableTally(table, lattice), calibration, Noise(rng.bytes))
        mechanism, hints = as_mechanism(mechanism), Hints(lattice, gaussian, True, **hints)
        mechanism.check(hints)
        return estimate(mechanism.measure(queryable, hints), lattice)

    return run


@pytest.fixture
def map_of(tree_of):
    """Like ``tree_of``, giving the estimate as a table."""

    def run(mechanism, table, *arguments, **hints):
        tree = tree_of(mechanism, table, *arguments, **hints)
        grid = np.zeros(np.shape(table))
        for (x0, y0, x1, y1), count in zip(
            tree.rects[tree.leaves].tolist(), tree.counts[tree.leaves], strict=True
        ):
            grid[y0:y1, x0:x1] = count / ((x1 - x0) * (y1 - y0))
        return grid

    return run


@pytest.fixture
def error_of(map_of):
    def run(mechanism, table, strength=1, measure=range_error, trials=3, **hints):
        maps = [map_of(mechanism, table, strength, **hints) for _ in range(trials)]
        return rms([measure(estimate - table) for estimate in maps])

    return run
