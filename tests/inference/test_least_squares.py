import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

from geodp.domain.answers import Answers
from geodp.domain.measurements import NodeCounts
from geodp.geometry.partition import Partition
from geodp.inference.least_squares import fit_to_sums, least_squares


def measured_tree(seed):
    """An uneven tree; answers for its leaves and some other nodes; which leaves each holds."""
    rng, partition = np.random.default_rng(seed), Partition(np.array([[0, 0, 64, 64]]))
    for _ in range(4):
        cells = rng.permutation(np.flatnonzero(partition.is_leaf))[:2]
        partition.split(cells, *rng.integers(1, 6, (2, len(cells))))
    nodes = len(partition.rects)
    measured = [np.flatnonzero(partition.is_leaf), np.flatnonzero(rng.random(nodes) < 0.5)]
    answers = [
        Answers(cells, rng.integers(-20, 60, len(cells)), rng.uniform(0.1, 30, len(cells)))
        for cells in measured
    ]
    outer, inner = partition.rects[:, None], partition.rects[partition.is_leaf]
    holds = np.all((outer[..., :2] <= inner[:, :2]) & (inner[:, 2:] <= outer[..., 2:]), axis=2)
    return partition, answers, holds.astype(float)


@given(st.integers(0, 2**32))
def test_least_squares_equals_a_dense_solver(seed):
    partition, answers, holds = measured_tree(seed)
    cells, counts, variances = (np.concatenate(column) for column in zip(*answers, strict=True))
    design = holds[cells] / np.sqrt(variances)[:, None]
    expected = np.linalg.lstsq(design, counts / np.sqrt(variances))[0]
    tree = least_squares(NodeCounts.of(partition.rects, partition.parents, answers))
    assert tree.counts == pytest.approx(holds @ expected, abs=1e-8)
    assert tree.variances[0] == pytest.approx(np.linalg.inv(design.T @ design).sum(), rel=1e-5)


@given(st.integers(0, 2**32))
def test_non_negative_counts_keep_the_total(seed):
    partition, answers, _ = measured_tree(seed)
    plain, tree = (
        least_squares(NodeCounts.of(partition.rects, partition.parents, answers), flag)
        for flag in (False, True)
    )
    assert tree.counts.min() >= 0
    assert tree.total == pytest.approx(max(plain.total, 0), abs=1e-8)


@given(st.integers(0, 2**32))
def test_the_projection_is_the_nearest_point(seed):
    rng = np.random.default_rng(seed)
    means, variances, total = rng.normal(2, 10, 9), rng.uniform(0.5, 5, 9), rng.uniform(0, 30)
    design = np.vstack([np.diag(variances**-0.5), np.full(9, 1e5)])
    expected = optimize.nnls(design, np.r_[means * variances**-0.5, 1e5 * total])[0]
    fitted = fit_to_sums(means, variances, np.array([0]), np.array([total]), non_negative=True)
    assert fitted == pytest.approx(expected, abs=1e-4)


@given(st.integers(0, 2**32))
def test_pruning_keeps_the_counts_of_what_remains(seed):
    partition, answers, _ = measured_tree(seed)
    full = least_squares(NodeCounts.of(partition.rects, partition.parents, answers))
    pruned = least_squares(
        NodeCounts.of(partition.rects, partition.parents, answers), prune_below=32
    )
    before = dict(zip(map(tuple, full.rects), full.counts, strict=True))
    assert pruned.counts == pytest.approx([before[tuple(rect)] for rect in pruned.rects])
    assert np.all(pruned.counts[~pruned.shape.is_leaf] >= 32 - 1e-9)
    assert np.prod(np.diff(pruned.rects[pruned.leaves].reshape(-1, 2, 2), axis=1), 2).sum() == 64**2
