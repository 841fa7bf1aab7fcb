"""Ways to hold a large matrix of queries without writing it out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geodp.domain.arrays import Floats
from geodp.domain.errors import GeodpError

MAX_DENSE = 4096
"""The most columns of a matrix that is written out."""


@dataclass(frozen=True, eq=False)
class Gram:
    """A workload W known only by WᵀW and its number of rows, which is all that errors need."""

    matrix: Floats
    queries: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.queries, len(self.matrix)


class Kronecker:
    """Every query along y combined with every query along x: a table H gives ``y @ H @ x.T``.

    Examples
    --------
    >>> Kronecker([[1, 1]], [[1, 0], [0, 1]]) @ [[1, 2], [3, 4]]
    array([4., 6.])
    """

    def __init__(self, y: Any, x: Any) -> None:
        self.y, self.x = _factor(y), _factor(x)

    @property
    def shape(self) -> tuple[int, int]:
        return self.y.shape[0] * self.x.shape[0], self.y.shape[1] * self.x.shape[1]

    @property
    def grid(self) -> tuple[int, int]:
        """The shape of the table of counts that the queries apply to."""
        return self.y.shape[1], self.x.shape[1]

    def __matmul__(self, counts: ArrayLike) -> Floats:
        if np.size(counts) != self.shape[1]:
            raise GeodpError(f"These queries need a count for each of {self.shape[1]:,} cells.")
        return (explicit(self.y) @ np.reshape(counts, self.grid) @ explicit(self.x).T).ravel()


class Stack:
    """The queries of several matrices or Kronecker products, one after another."""

    def __init__(self, *parts: Any) -> None:
        self.parts = [term for part in parts for term in terms(part)]
        if len({part.shape[1] for part in self.parts}) != 1:
            raise GeodpError("A stack needs one or more parts, all with the same number of cells.")

    @property
    def shape(self) -> tuple[int, int]:
        return sum(part.shape[0] for part in self.parts), self.parts[0].shape[1]

    def __matmul__(self, counts: ArrayLike) -> Floats:
        return np.concatenate([part @ counts for part in self.parts])


def terms(queries: Any) -> list[Kronecker]:
    """Any form as a list of products. A plain matrix applies to a table of one column."""
    if isinstance(queries, Stack):
        return queries.parts
    return [queries if isinstance(queries, Kronecker) else Kronecker(queries, [[1]])]


def gram(factor: Any) -> Floats:
    """MᵀM, for one factor of a product."""
    return factor.matrix if isinstance(factor, Gram) else factor.T @ factor


def flat_gram(parts: list[Kronecker]) -> Floats:
    """MᵀM written out over all cells."""
    _check_size(parts[0].shape[1])
    total = np.zeros((parts[0].shape[1],) * 2)
    for part in parts:
        total += np.kron(gram(part.y), gram(part.x))
    return total


def explicit(factor: Any) -> Floats:
    if isinstance(factor, Gram):
        raise GeodpError("A Gram matrix can only be a workload. Give the queries themselves.")
    return factor


def _factor(matrix: Any) -> Any:
    if isinstance(matrix, Gram):
        return matrix
    if hasattr(matrix, "toarray"):
        _check_size(matrix.shape[-1])
        matrix = matrix.toarray()
    try:
        matrix = np.asarray(matrix, float)
    except (TypeError, ValueError):
        matrix = np.empty(0)
    if matrix.ndim != 2 or not matrix.size or not np.isfinite(matrix).all():
        raise GeodpError("Queries must be a matrix of finite numbers, with one query to a row.")
    _check_size(matrix.shape[1])
    return matrix


def _check_size(cells: int) -> None:
    if cells > MAX_DENSE:
        raise GeodpError(
            f"A matrix over {cells:,} cells is past the limit of {MAX_DENSE:,}. Give workload and "
            "strategy as Kronecker products of one matrix per axis."
        )
