"""What trees of a fixed height share: a budget per level, and pruning."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from geodp.domain import checks
from geodp.domain.errors import GeodpError
from geodp.domain.limits import MAX_DEPTH
from geodp.domain.measurements import Measurements
from geodp.mechanisms.base import Hints, Mechanism, for_least_squares
from geodp.trusted.queryable import MapQueryable


@dataclass(frozen=True, kw_only=True)
class LevelledTree(Mechanism):
    """A tree of fan-out four with a noisy count at every level (Cormode et al. 2012).

    Parameters
    ----------
    height
        Levels below the root, at most the lattice's depth.
    shares
        The budget per level: ``"geometric"`` (growing by 2^(1/3) a level, which is best for
        ranges), ``"equal"``, or one weight per level from the root down, which also sets the
        height. A level of weight 0 is not counted.
    prune
        After least squares, a node with a lower count becomes a leaf; 0 keeps every node. If
        left out, the paper's 32, divided by ε where ε is above 1.
    non_negative
        Move negative counts to zero without changing the total.
    """

    height: int | None = None
    shares: str | Sequence[float] = "geometric"
    prune: float | None = None
    non_negative: bool = False

    def __post_init__(self) -> None:
        if self.height is not None:
            checks.whole_number("height", self.height, 0, MAX_DEPTH)
        if self.prune is not None:
            checks.number("prune", self.prune, 0, 1e18)
        if isinstance(self.shares, str) or not np.iterable(self.shares):
            checks.one_of("shares", self.shares, ("geometric", "equal"))
            return
        weights = tuple(checks.number("Each share", share, 0, 1e18) for share in self.shares)
        object.__setattr__(self, "shares", weights)
        if not weights or weights[-1] <= 1e-4 * sum(weights):
            raise GeodpError("The last of the shares counts the leaves. Give it more weight.")
        if self.height is not None and self.height != len(weights) - 1:
            raise GeodpError(
                f"A tree of height {self.height} needs {self.height + 1} shares, the root's "
                "first. Give that many, or leave out the height."
            )

    def levels(self, hints: Hints, usual: int) -> int:
        """The height to build: the one asked for, else the paper's where it fits."""
        if isinstance(self.shares, str):
            if self.height is None:
                return min(usual, hints.max_depth)
            return min(int(self.height), hints.lattice.depth)
        if len(self.shares) - 1 > hints.lattice.depth:
            raise GeodpError(
                f"The lattice has {hints.lattice.depth + 1} levels, fewer than the shares. Give "
                "fewer shares or a greater --depth."
            )
        return len(self.shares) - 1

    def level_shares(self, height: int, available: int) -> list[int]:
        """Whole shares for each level, the root's first, that add up to ``available``."""
        if isinstance(self.shares, str):
            weights = 2 ** (np.arange(height + 1) / 3 * (self.shares == "geometric"))
        else:
            weights = np.array(self.shares)
        upper = [int(available * weight) for weight in weights[:-1] / weights.sum()]
        return [*upper, available - sum(upper)]

    def measurements(self, queryable: MapQueryable) -> Measurements:
        prune = 32 / max(queryable.calibration.epsilon, 1) if self.prune is None else self.prune
        return for_least_squares(
            queryable, non_negative=self.non_negative, prune_below=prune or None
        )
