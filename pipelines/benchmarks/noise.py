"""Exact noise from the operating system's randomness, beside NumPy's inexact floats.

    python pipelines/benchmarks/noise.py

The samplers have no public interface, so this one benchmark reaches into the curator.
"""

import timeit
from fractions import Fraction
from functools import partial

import numpy as np
from harness import print_header, print_row

from geodp.trusted.noise import Noise

SAMPLES = 5_000_000


def millions_a_second(draw) -> float:
    return SAMPLES / min(timeit.repeat(draw, number=1, repeat=3)) / 1e6


def main() -> None:
    noise, rng, zeros = Noise(), np.random.default_rng(), np.zeros(SAMPLES, np.int64)
    print_header("scale", "Laplace, M/s", "NumPy", "Gaussian, M/s", "NumPy")
    for scale in (1, 10, 100, 10_000):
        draws = [
            partial(noise.laplace, zeros, Fraction(scale)),
            partial(rng.laplace, 0, scale, SAMPLES),
            partial(noise.gaussian, zeros, Fraction(scale)),
            partial(rng.normal, 0, scale, SAMPLES),
        ]
        print_row(f"{scale:,}", *(f"{millions_a_second(draw):.0f}" for draw in draws))


if __name__ == "__main__":
    main()
