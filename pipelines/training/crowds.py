"""Synthetic people on any map, for fitting and testing contribution bounding. No one is real.

Each kind takes ``places``, an array of x and y that says where things are, and returns a frame
with the columns ``lon``, ``lat``, ``user`` and ``time``. What matters for privacy is how many rows
each person has, and how closely those rows cluster:

==========  ================================  =================================================
commuters   alike in number                   home, work and a few errands
fleet       alike in number, or not           all over the map, with a territory and long stops
check_ins   a heavy tail, heavier in places   favourite venues near home, and some travel
==========  ================================  =================================================
"""

import numpy as np
import pandas as pd

from geodp.domain.arrays import Floats, Ints
from geodp.geometry.zorder import z_key

_WEEK = 7 * 86_400
_START = np.datetime64("2024-03-04", "s")


def commuters(
    places: Floats, people: int, rng: np.random.Generator, rows: float = 40, spread: float = 0.6
) -> pd.DataFrame:
    """``rows`` is the median per person, and ``spread`` the standard deviation of its logarithm."""
    places, user = _in_z_order(places), _users(people, rows, spread, rng)
    home = rng.random(people)
    work = _near(home, 0.03, rng)
    purpose = rng.choice(3, len(user), p=(0.42, 0.36, 0.22))
    at = np.choose(purpose, [home[user], work[user], _near(home[user], 0.004, rng)])
    return _frame(places, at, user, np.array([8, 17.5, 14])[purpose], rng)


def fleet(
    places: Floats,
    people: int,
    rng: np.random.Generator,
    rows: float = 150,
    spread: float = 0.4,
    territory: float = 0.3,
    dwell: float = 1,
) -> pd.DataFrame:
    """Vehicles that spend the share ``territory`` of their stops near a base.

    A stop gives ``dwell`` rows on average: 1 for pickups, more for a tracker that never sleeps.
    """
    places, user = _in_z_order(places), _users(people, rows, spread, rng)
    local = rng.random(len(user)) < territory
    at = np.where(local, _near(rng.random(people)[user], 0.03, rng), rng.random(len(user)))
    moves = (rng.random(len(user)) < 1 / dwell) | (np.diff(user, prepend=-1) > 0)
    at = at[moves][np.cumsum(moves) - 1]
    shift = rng.choice([11, 20], people)[user]
    return _frame(places, at, user, shift + rng.uniform(-4, 4, len(user)), rng)


def check_ins(
    places: Floats,
    people: int,
    rng: np.random.Generator,
    rows: float = 20,
    spread: float = 1.2,
    reach: float = 0.01,
) -> pd.DataFrame:
    """People who return to their favourites. ``reach`` is the share of all venues near a home."""
    places, home = _in_z_order(places), rng.random(people)
    keenness = np.exp(rng.normal(0, 0.35, 24))[(home * 24).astype(int)]
    user = _users(people, rows * keenness, spread, rng)
    counts = np.bincount(user, minlength=people)
    # A row repeats the person's venue of some rank; low ranks are the favourites.
    rank = (counts[user] * rng.random(len(user)) ** rng.uniform(1.5, 6, people)[user]).astype(int)
    away = rng.random(len(user)) < rng.beta(0.7, 4, people)[user]
    venue = np.where(away, rng.random(len(user)), _near(home[user], reach, rng))
    at = venue[(np.cumsum(counts) - counts)[user] + rank]
    popular = np.sort(rng.random(max(len(at) // 300, 10)))
    nearest = popular[np.searchsorted(popular, at).clip(max=len(popular) - 1)]
    at = np.where(rank % 5 == 1, nearest, at)
    return _frame(places, at, user, rng.normal(15, 3, people)[user], rng)


def with_long_stops(
    crowd: pd.DataFrame, share: float, rng: np.random.Generator, depots: int = 6
) -> pd.DataFrame:
    """The crowd, of whom a ``share`` also report while they wait at one of a few depots.

    Those with the most rows then go to other places than the rest do.
    """
    places, rows = _in_z_order(crowd[["lon", "lat"]].to_numpy()), crowd.user.value_counts()
    waiting = rng.permutation(rows.index)[: round(share * len(rows))]
    stay = _users(len(waiting), 1.5 * rows.median(), 0.7, rng)
    berth = _near(rng.choice(rng.random(depots), len(waiting)), 0.002, rng)
    stops = _frame(places, berth[stay], waiting[stay], rng.uniform(0, 24, len(stay)), rng)
    return pd.concat([crowd, stops], ignore_index=True)


def with_stuck_device(crowd: pd.DataFrame, rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """The crowd, and one more id that reports a single place ``rows`` times."""
    stuck = crowd.iloc[np.full(rows, rng.integers(len(crowd)))]
    stuck = stuck.assign(user=crowd.user.max() + 1, time=_START + rng.integers(_WEEK, size=rows))
    return pd.concat([crowd, stuck], ignore_index=True)


def _users(people: int, median: Floats | float, spread: float, rng: np.random.Generator) -> Ints:
    """The person of each row, in order."""
    rows = 1 + rng.poisson((median - 1) * rng.lognormal(0, spread, people))
    return np.repeat(np.arange(people), rows)


def _in_z_order(places: Floats) -> Floats:
    """Places sorted so that neighbours in the order are mostly neighbours on the ground."""
    cells = (places - places.min(axis=0)) / np.ptp(places, axis=0) * (2**20 - 1)
    return places[np.argsort(z_key(*cells.astype(np.int64).T))]


def _near(positions: Floats, reach: float, rng: np.random.Generator) -> Floats:
    """Positions in the order of places, from 0 to 1, mostly within ``reach`` of the given ones."""
    return (positions + reach * rng.standard_t(2, len(positions))) % 1


def _frame(
    places: Floats, at: Floats, user: Ints, hour: Floats, rng: np.random.Generator
) -> pd.DataFrame:
    lon, lat = places[(at * len(places)).astype(int).clip(max=len(places) - 1)].T
    hours = 24 * rng.integers(7, size=len(user)) + rng.normal(hour, 1.5) % 24
    time = _START + (3600 * hours).astype(np.int64)
    return pd.DataFrame({"lon": lon, "lat": lat, "user": user, "time": time})
