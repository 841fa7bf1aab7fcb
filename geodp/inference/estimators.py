"""From measurements to a density. It costs no budget, so it can be done again at any time."""

from collections.abc import Callable
from typing import Any

from threadpoolctl import threadpool_limits

from geodp.domain.arrays import Floats
from geodp.domain.axes.lattice import Lattice
from geodp.domain.errors import GeodpError
from geodp.domain.measurements import Measurements, SlicedCounts, SyntheticPoints
from geodp.inference import buckets, linear_answers
from geodp.inference.grid_errors import checked_tree, linear_tree
from geodp.inference.learned.estimate import learned_tree
from geodp.inference.least_squares import least_squares
from geodp.inference.multiplicative_weights import multiplicative_weights
from geodp.inference.slices.shares import profiles_of
from geodp.inference.slices.sliced import pooled_counts, slice_table
from geodp.release.profiles import Profiles
from geodp.release.tree import Tree

Estimator = Callable[[Lattice, Any], Tree]
"""Takes the lattice, and measurements whose answers are of the kind that it reads."""


def estimate(measured: Measurements, lattice: Lattice) -> Tree:
    """The density for one map's measurements, by the estimator that they name."""
    if measured.estimator not in ESTIMATORS:
        raise GeodpError(f"This geodp has no estimator {measured.estimator!r}. Upgrade geodp.")
    if measured.estimator == "least_squares":  # It multiplies no matrices.
        return _least_squares(lattice, measured)
    with threadpool_limits(1, "blas"):  # Threads slow small matrix products down.
        return ESTIMATORS[measured.estimator](lattice, measured)


def estimate_profiles(measured: Measurements, pooled: Tree) -> Profiles | None:
    """How the estimate divides among slices, if several were measured together."""
    if not isinstance(measured.answers, SlicedCounts):
        return None
    return profiles_of(pooled, slice_table(measured.answers))


def _least_squares(lattice: Lattice, measured: Any) -> Tree:
    return least_squares(measured.answers, **measured.options)


def _learned(lattice: Lattice, measured: Any) -> Tree:
    return learned_tree(lattice, measured.answers, **measured.options)


def _learned_pooled(lattice: Lattice, measured: Any) -> Tree:
    return learned_tree(lattice, pooled_counts(measured.answers), **measured.options)


def _merged_runs(lattice: Lattice, measured: Any) -> Tree:
    return buckets.merged_runs(lattice, measured.answers, **measured.options)


def _pseudoinverse(lattice: Lattice, measured: Any) -> Tree:
    counts, spectrum = linear_answers.pseudoinverse(measured.answers)
    if measured.bias_check:
        return checked_tree(lattice, counts, measured.bias_check)
    return linear_tree(lattice, counts, spectrum, measured.answers.variance)


def _scaled_points(measured: SyntheticPoints) -> Floats:
    return measured.points * measured.total / measured.points.sum()


def _biased(table: Callable[..., Floats]) -> Estimator:
    """The estimator for a biased table, whose error comes from the measurements' bias check."""
    return lambda lattice, measured: checked_tree(
        lattice, table(measured.answers, **measured.options), measured.bias_check
    )


ESTIMATORS: dict[str, Estimator] = {
    "least_squares": _least_squares,
    "learned": _learned,
    "learned_slices": _learned_pooled,
    "pseudoinverse": _pseudoinverse,
    "merged_runs": _merged_runs,
    "bucket_means": _biased(buckets.bucket_means),
    "least_norm": _biased(linear_answers.least_norm),
    "nearest_table": _biased(linear_answers.nearest_table),
    "sparse_recovery": _biased(linear_answers.sparse_recovery),
    "multiplicative_weights": _biased(multiplicative_weights),
    "scaled_points": _biased(_scaled_points),
}
"""By the names that release files store, which therefore never change."""
