"""The Hilbert curve, along which mechanisms for one dimension see a grid."""

import numpy as np

from geodp.domain.arrays import Ints


def hilbert_order(side: int) -> Ints:
    """The cells, numbered row by row, in the order that the curve visits them.

    Each half, quarter and so on of the curve fills a square or two squares side by side.

    Examples
    --------
    >>> hilbert_order(2).tolist()
    [0, 2, 3, 1]
    """
    x = y = np.zeros(1, np.int64)
    for level in range(side.bit_length() - 1):
        n = 1 << level
        x, y = np.r_[y, x, x + n, 2 * n - 1 - y], np.r_[x, y + n, y + n, n - 1 - x]
    return y * side + x
