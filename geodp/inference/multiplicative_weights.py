"""A table fitted to noisy counts of boxes, one at a time (Hardt, Ligett and McSherry 2012)."""

import math

import numpy as np

from geodp.domain.arrays import Floats, Ints
from geodp.domain.measurements import PairedAnswers


class MultiplicativeWeights:
    """A positive table ``counts`` that starts even and keeps its total."""

    def __init__(self, side: int, total: float) -> None:
        self.counts, self._total = np.full((side, side), total / side**2), total
        self._measured: list[tuple[Ints, float]] = []

    def update(self, box: Ints, answer: float, variance: float) -> None:
        """Take in one more box, and go over all boxes so far: newest first, then back again."""
        self._measured.append((box, min(max(float(answer), 0), self._total)))
        there_and_back = self._measured[::-1] + self._measured[1:]
        _reweight(self.counts, there_and_back, math.sqrt(variance) / 2 + 0.1)


def multiplicative_weights(measured: PairedAnswers, total: float) -> Floats:
    """The table after every answer, in order. Each query must be a box."""
    weights = MultiplicativeWeights(measured.side, total)
    corners = np.c_[measured.x.argmax(axis=1), measured.y.argmax(axis=1)]
    boxes = np.c_[corners, corners + np.c_[measured.x.sum(axis=1), measured.y.sum(axis=1)]]
    for box, answer in zip(boxes, measured.answers, strict=True):
        weights.update(box, answer, measured.variance)
    return weights.counts


def _reweight(counts: Floats, measured: list[tuple[Ints, float]], damping: float) -> None:
    """Scale each box in turn until its odds against the rest of the map are those measured."""
    total = held = counts.sum()
    for (x0, y0, x1, y1), answer in measured:
        cells = counts[y0:y1, x0:x1]
        inside = cells.sum()
        guess = min(inside * total / held, total)
        factor = (answer + damping) / (guess + damping)
        factor *= (total - guess + damping) / (max(total - answer, 0) + damping)
        cells *= factor
        held += inside * (factor - 1)
        if not total / 16 < held < total * 16:
            counts *= total / counts.sum()
            held = total
    counts *= total / counts.sum()
