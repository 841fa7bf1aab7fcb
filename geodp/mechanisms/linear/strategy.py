"""Measuring a linear strategy, which several mechanisms end with."""

from geodp.domain.arrays import Ints
from geodp.inference.dense_errors import CHECK_FRACTION, checked_tree, linear_tree
from geodp.linear.forms import Kronecker
from geodp.linear.spectrum import Spectrum
from geodp.mechanisms.dense import share_left
from geodp.release.tree import Tree
from geodp.trusted.baselines.histogram import Histogram
from geodp.trusted.baselines.linear import measure_product


def answer_through(histogram: Histogram, y: Ints, x: Ints) -> Tree:
    """The matrix mechanism: measure ``y ⊗ x`` with the rest of the budget, and invert it.

    A strategy that leaves part of the grid undetermined is biased, so it pays for a check.
    """
    queryable, side, strategy = histogram.queryable, histogram.side, Kronecker(y, x)
    spectrum = Spectrum.of([strategy])
    unbiased = spectrum.values.all()
    share = share_left(queryable, 1 if unbiased else 1 - CHECK_FRACTION)
    answers, variance = measure_product(histogram, y, x, share)
    gathered = strategy.y.T @ answers.reshape(len(y), len(x)) @ strategy.x
    counts = spectrum.solve(gathered).reshape(side, side)
    if unbiased:
        return linear_tree(queryable.lattice, counts, spectrum, variance)
    return checked_tree(queryable, counts)
