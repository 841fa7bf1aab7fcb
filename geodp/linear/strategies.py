"""The classic strategies on ``n`` cells in a line. Combine two with ``Kronecker``."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from geodp.domain import checks
from geodp.domain.arrays import Floats, Ints
from geodp.domain.errors import GeodpError
from geodp.linear.forms import MAX_DENSE, Kronecker, Stack


def identity(n: int) -> Ints:
    """Each cell by itself."""
    return _blocks(checks.whole_number("n", n, 1, MAX_DENSE), 1)


def hierarchy(n: int, branching: int = 2) -> Ints:
    """The total, then ever smaller blocks down to single cells (Hay et al. 2010)."""
    n, sizes = checks.whole_number("n", n, 1, MAX_DENSE), [1]
    while sizes[0] < n:
        sizes.insert(0, sizes[0] * checks.whole_number("branching", branching, 2, MAX_DENSE))
    return np.concatenate([_blocks(n, size) for size in sizes])


def haar(n: int) -> Ints:
    """The total, then each block's first half minus its second (Xiao et al. 2010).

    Examples
    --------
    >>> haar(4).tolist()
    [[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, 0, 0], [0, 0, 1, -1]]
    """
    halves = [_blocks(n, n >> level + 1) for level in range(_bits(n))]
    return np.concatenate([_blocks(n, n), *(each[0::2] - each[1::2] for each in halves)])


def walsh(n: int) -> Ints:
    """Row u is -1 on the cells whose number has an odd count of the bits of u, and else 1."""
    cells = np.arange(1 << _bits(n))
    return np.where(np.bitwise_count(cells[:, None] & cells) % 2, -1, 1)


def cosines(n: int) -> Floats:
    """The orthonormal cosine basis (DCT-II), lowest frequency first."""
    cells = np.arange(checks.whole_number("n", n, 1, MAX_DENSE))
    waves = np.cos(np.pi * cells[:, None] * (cells + 0.5) / n)
    return waves / np.linalg.norm(waves, axis=1, keepdims=True)


def quadtree(n: int, weights: Sequence[float] | None = None) -> Stack:
    """The square blocks of an n x n grid, with a weight per level from the root down.

    Levels of weight 0 are left out, so ``quadtree(16, [0, 0, 1, 0, 1])`` branches 4 x 4.
    """
    levels = _bits(n) + 1
    if weights is not None and len(weights) != levels:
        raise GeodpError(f"A quadtree {n} cells wide needs {levels} weights, the root's first.")
    return Stack(
        *(
            Kronecker(weight * _blocks(n, n >> level), _blocks(n, n >> level))
            for level, weight in enumerate([1] * levels if weights is None else weights)
            if weight
        )
    )


def rounded(matrix: ArrayLike, largest: int = 1024) -> Ints:
    """A matrix scaled and rounded to integers up to ``largest``, as integer noise needs."""
    matrix = np.asarray(matrix, float)
    peak = np.abs(matrix).max()
    if peak > largest or np.any(matrix % 1):
        matrix = np.rint(matrix / peak * largest)
    return matrix.astype(np.int64)


def _blocks(n: int, size: int) -> Ints:
    return (np.arange(n) // size == np.arange(-(-n // size))[:, None]).astype(np.int64)


def _bits(n: int) -> int:
    if checks.whole_number("n", n, 1, MAX_DENSE).bit_count() != 1:
        raise GeodpError(f"This strategy needs a power of two cells, not {n}.")
    return int(n).bit_length() - 1
