"""Whether the rows that stand for a person depend on anyone else.

A build picks some of a person's rows for the map, and one for their fate. Replay cannot force
those picks, so they are tested on releases at a budget so large that there is no noise.
"""

import math

import numpy as np
import pyarrow as pa

from geodp.builder import build
from geodp.domain.arrays import Floats
from geodp.domain.errors import MisreadError
from geodp.domain.job import Job

_REPEATS = 8  # Counts of 1,023 fair picks all agree with a chance under 1e-10.
_PEOPLE = np.array([*[1023] * _REPEATS, 1024, 1025, 100, 101, *range(19_999, 20_003)])
_RISK = 1e-7
_CELLS = np.array([[1, 1, 2, 2], [2, 1, 3, 2]], float)
_LONGITUDES = (1.5, 50.0, 2.5)  # One row in each cell, and one outside the bounds.


def picks_are_independent() -> bool:
    """Whether alike people are treated alike, however many others there are.

    Examples
    --------
    >>> picks_are_independent()
    True
    """
    protection = {"user": "person", "max_points": 1, "kept_only": True, "epsilon": 1e9}
    job = Job.from_options(mechanism="identity", bounds=(1, 1, 3, 3), depth=1, **protection)
    try:
        figures = np.array([_observe(job, people) for people in _PEOPLE]).round()
    except MisreadError:  # Everyone was judged by their one row outside the bounds.
        return False
    return all(_consistent(counts, _RISK / figures.size) for counts in figures.T)


def _observe(job: Job, people: int) -> list[float]:
    person = np.arange(people).repeat(len(_LONGITUDES))
    x, y = np.tile(_LONGITUDES, people), np.full(len(person), 1.5)
    release = build(pa.table({"person": person, "x": x, "y": y}), job, ledger=None)
    return [*release.count(_CELLS), release.manifest.fates["kept"]]


def _consistent(counts: Floats, risk: float) -> bool:
    """Whether each count can be a sum of independent parts from 0 to 1, all with one mean.

    Hoeffding's inequality bounds how far each share lies from that mean. Picks that repeat from
    build to build are not random, and then one more person may add no more than their own part.
    """
    shares, margins = counts / _PEOPLE, np.sqrt(math.log(2 / risk) / (2 * _PEOPLE))
    if np.ptp(counts[:_REPEATS]) == 0:
        added = np.diff(counts)[np.diff(_PEOPLE) == 1]
        if np.any((added < 0) | (added > 1)):
            return False
    return bool((shares - margins).max() <= (shares + margins).min())
