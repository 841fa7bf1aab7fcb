"""How the entries of a table are numbered."""

from dataclasses import dataclass

DENSE_KEYS = 1 << 22


@dataclass(frozen=True)
class KeySpace:
    """Layers that follow one another, each with the same ``places``.

    Attributes
    ----------
    depth
        If the places are the cells of a lattice: its depth. They then run row by row if the space
        is ``dense``, else in Z-order.
    """

    places: int
    layers: int = 1
    depth: int | None = None

    @property
    def size(self) -> int:
        return self.layers * self.places

    @property
    def dense(self) -> bool:
        """Whether every task can afford a count for every key."""
        return self.size <= DENSE_KEYS
