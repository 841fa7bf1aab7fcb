"""Adding up keys, within one task."""

import numpy as np

from geodp.domain.arrays import Ints
from geodp.engine.keyspace import KeySpace
from geodp.engine.spill import Block
from geodp.engine.tasks import TaskContext

BLOCK_ROWS = 1 << 21


class KeyCounter:
    """Collects keys into blocks of ``keys`` and, unless each counts once, ``weights``."""

    def __init__(self, space: KeySpace, context: TaskContext) -> None:
        self._context = context
        self._dtype = np.uint32 if space.size <= 1 << 32 else np.int64
        self._grid = np.zeros(space.size, np.int64) if space.dense else None
        self._keys: list[Ints] = []
        self._weights: list[Ints] = []
        self._waiting = 0
        self._blocks: list[Block] = []

    def add(self, keys: Ints, weights: Ints | None = None) -> None:
        if self._grid is not None:
            np.add.at(self._grid, keys, 1 if weights is None else weights)
            return
        self._queue(keys, weights)
        if self._waiting >= BLOCK_ROWS:
            self._flush()

    def finish(self) -> list[Block]:
        if self._grid is not None:
            occupied = np.flatnonzero(self._grid != 0)
            self._queue(occupied, self._grid[occupied])
        self._flush()
        return self._blocks

    def _queue(self, keys: Ints, weights: Ints | None) -> None:
        self._keys.append(keys.astype(self._dtype, copy=False))
        if weights is not None:
            self._weights.append(weights)
        self._waiting += len(keys)

    def _flush(self) -> None:
        if self._waiting:
            block: Block = {"keys": np.concatenate(self._keys)}
            if self._weights:
                block["weights"] = np.concatenate(self._weights)
            self._blocks.append(self._context.keep(block))
        self._keys, self._weights, self._waiting = [], [], 0


def block_bytes(blocks: list[Block]) -> list[int]:
    """The memory that it takes to sort each block. Weights need an order and two copies."""
    return [
        len(block["keys"]) * (32 if "weights" in block else block["keys"].dtype.itemsize)
        for block in blocks
    ]
