"""Figures for people to read, rounded so that they do not flatter the guarantee."""

import math
from decimal import ROUND_CEILING, Context


def round_up(value: float, digits: int = 5) -> str:
    """A privacy loss to a few significant digits, ignoring floating-point dust.

    Examples
    --------
    >>> round_up(2 ** 0.5), round_up(0.1 + 0.2)
    ('1.4143', '0.3')
    """
    rounded = Context(prec=digits, rounding=ROUND_CEILING).create_decimal(f"{value:.10g}")
    return f"{float(rounded):.{max(digits, 10)}g}"


def percent(probability: float) -> str:
    """A probability to the nearest percent, with more digits where that would hide a change.

    Examples
    --------
    >>> percent(0.232), percent(0.1004), percent(0.0027), percent(0.9996)
    ('23%', '10.04%', '0.27%', '99.96%')
    """
    if probability > 0.9999:
        return "100%"
    if 0.105 <= probability <= 0.49 or 0.55 <= probability <= 0.99:
        return f"{probability:.0%}"
    return f"{math.ceil(round(probability * 1e4, 6)) / 100:g}%"
