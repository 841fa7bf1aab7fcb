"""PrivTree: a quadtree whose cost does not grow with its height."""

from dataclasses import dataclass

import numpy as np

from geodp.domain import checks
from geodp.domain.errors import GeodpError
from geodp.domain.measurements import Measurements
from geodp.mechanisms.base import Hints, Mechanism, for_least_squares
from geodp.trusted.baselines.privtree import grow_privtree
from geodp.trusted.queryable import MapQueryable


@dataclass(frozen=True, kw_only=True)
class PrivTree(Mechanism):
    """Split wherever a biased noisy count is high, then count leaves (Zhang, Xiao and Xie 2016).

    Parameters
    ----------
    tree_share
        The fraction of the budget that shapes the tree. The leaves' counts get the rest.
    non_negative
        Move negative counts to zero without changing the total.
    """

    name = "privtree"
    tree_share: float = 0.5
    non_negative: bool = False

    def __post_init__(self) -> None:
        checks.number("tree_share", self.tree_share, 0.01, 0.99)

    def check(self, hints: Hints) -> None:
        if hints.gaussian:
            raise GeodpError(
                "PrivTree's privacy proof does not hold for Gaussian noise. Use --epsilon "
                "without --delta, or the mechanism auto."
            )

    def measure(self, queryable: MapQueryable, hints: Hints) -> Measurements:
        share = round(int(queryable.remaining()[0]) * self.tree_share)
        grow_privtree(queryable, share, hints.max_cells)
        leaves = np.flatnonzero(queryable.is_leaf)
        queryable.measure(leaves, queryable.remaining(leaves))
        return for_least_squares(queryable, non_negative=self.non_negative)
