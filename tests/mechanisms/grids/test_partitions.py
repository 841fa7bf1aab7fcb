import numpy as np

import geodp
from geodp.inference.estimators import estimate


def test_partitions_are_fine_only_where_points_are(queryable_of, rng):
    queryable = queryable_of(rng.integers(1 << 14, size=(3000, 2)), depth=20, strength=5)
    measured = geodp.Partitions().measure(queryable, geodp.mechanisms.base.Hints(queryable.lattice))
    tree = estimate(measured, queryable.lattice)
    lines = np.unique(tree.rects[:, 0])
    assert np.count_nonzero(lines <= 1 << 14) > 20
    assert np.count_nonzero(lines > 1 << 14) <= 1
    assert tree.counts[tree.leaves].max() < 30
