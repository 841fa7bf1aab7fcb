"""Training maps with slices: real times cut in many ways, and invented ones.

Points are complex numbers in the unit square. A scene is its points and the slice of each.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from scenes import CENTRE, between, scene
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

POINTS = 200_000
_SLICES = np.repeat([2, 3, 4, 7, 12, 24, 30, 60, 168], [1, 1, 1, 2, 2, 7, 4, 1, 1])


def load_timed(folder):
    """The points and times of the sets in ``catalog.json`` whose files have times of day."""
    sets = []
    for entry in json.loads(Path(folder, "catalog.json").read_text()):
        frame = pd.read_parquet(Path(folder, f"{entry['name']}.parquet"))
        if "time" in frame and frame.time.dt.hour.nunique() >= 24:
            frame, (west, south, east, north) = frame.dropna(subset="time"), entry["bbox"]
            points = (frame.lon - west) / (east - west) + 1j * (frame.lat - south) / (north - south)
            sets.append((points.to_numpy(), frame.time.to_numpy("datetime64[h]").astype(np.int64)))
    return sets


def timed_scene(rng, sets, timed_sets):
    slices = int(rng.choice(_SLICES))
    if (kind := rng.random()) < 0.5:
        points, labels = _real(rng, *timed_sets[rng.integers(len(timed_sets))], slices)
    elif kind < 0.55:
        points, labels = _kinds(rng, sets, slices)
    elif kind < 0.72:
        points, labels = _travellers(rng, scene(rng, sets), slices)
    else:
        points = scene(rng, sets)
        labels = _rhythms(rng, points, slices)
        labels = _bursts(rng, points, labels, slices) if rng.random() < 0.3 else labels
    if rng.random() < 0.12:  # Categories have no order.
        labels = rng.permutation(slices)[labels]
    inside = (np.abs((points - CENTRE).real) < 0.5) & (np.abs((points - CENTRE).imag) < 0.5)
    chosen = rng.permutation(np.flatnonzero(inside))[:POINTS]
    if len(chosen) < 5000:
        return timed_scene(rng, sets, timed_sets)
    return points[chosen], labels[chosen], slices


def _real(rng, points, hours, slices):
    turn = np.exp(2j * np.pi * rng.random()) * between(rng, 0.5, 1.8)
    points = (points - (rng.choice(points) + CENTRE) / 2) * turn + CENTRE
    if rng.random() < 0.55:
        cycle = 168 if slices in (7, 168) else 24 if 24 % slices == 0 else 8766
        return points, (hours + rng.integers(24)) % cycle * slices // cycle
    first, last = np.quantile(hours, [rng.uniform(0, 0.3), rng.uniform(0.7, 1)])
    kept = (hours >= first) & (hours < last)
    return points[kept], ((hours[kept] - first) * slices / (last - first)).astype(int)


def _kinds(rng, sets, slices):
    """Unrelated maps laid over each other, each with slices of its own."""
    groups = np.array_split(np.arange(slices), min(rng.integers(2, 6), slices))
    maps = [rng.permutation(scene(rng, sets))[: int(between(rng, 1e4, 1e5))] for _ in groups]
    labels = [rng.choice(group, len(own)) for group, own in zip(groups, maps, strict=True)]
    return np.concatenate(maps), np.concatenate(labels)


def _curves(rng, number, slices):
    """Random cyclic curves over the slices, of unit size, from rough to smooth."""
    cycle = 24 if slices == 168 else 7 if slices == 30 and rng.random() < 0.5 else slices
    width = cycle * between(rng, 0.02, 0.15)
    curves = gaussian_filter1d(rng.normal(size=(number, cycle)), width, mode="wrap")
    curves = curves[:, np.arange(slices) % cycle] - curves.mean(axis=1, keepdims=True)
    return curves / curves.std() + rng.normal(size=(number, slices)) * between(rng, 0.05, 0.6)


def _rhythms(rng, points, slices):
    """Slices whose odds vary over the map: with smooth fields, with crowding, and by venue."""
    places, at = np.unique(np.round(points * between(rng, 300, 2000)), return_inverse=True)
    xy = np.c_[places.real, places.imag] / np.abs(places).max()
    spread, fields = np.median(np.abs(xy - np.median(xy[at], axis=0))[at]) + 1e-3, []
    for _ in range(rng.integers(2, 6)):
        scales = between(rng, 0.7, 60, 24)
        waves = np.cos(xy @ (rng.normal(size=(2, 24)) * scales / spread) + rng.uniform(0, 7, 24))
        field = waves @ scales ** -rng.uniform(0.2, 0.9)
        fields.append(
            field / (field.std() + 1e-9) + rng.normal(size=len(xy)) * between(rng, 0.1, 1)
        )
    sizes = between(rng, 0.06, 0.9) / np.arange(1, len(fields) + 1)
    odds = (np.transpose(fields) * sizes) @ _curves(rng, len(fields), slices)
    odds = np.exp(odds + _curves(rng, 1, slices) * between(rng, 0.1, 0.9)).cumsum(axis=1)
    ends = odds / odds[:, -1:] + np.arange(len(odds))[:, None]
    return np.searchsorted(ends.ravel(), at + rng.random(len(at))) % slices


def _bursts(rng, points, labels, slices):
    """Events: the points round a place move to one slice, and to a few after it."""
    xy, events = np.c_[points.real, points.imag], int(between(rng, 3, 300))
    tree, labels = KDTree(xy), labels.copy()
    for size in rng.dirichlet(np.full(events, 0.5)) * len(points) * between(rng, 0.02, 0.8):
        near = tree.query(xy[rng.integers(len(xy))], int(size) + 2)[1]
        near = near[rng.random(len(near)) < rng.uniform(0.3, 1)]
        delays = rng.geometric(rng.uniform(0.4, 1), len(near))
        labels[near] = (rng.integers(slices) + delays) % slices
    return labels


def _travellers(rng, places, slices):
    """Vehicles that report at a steady rate, as they move between places and wait at them."""
    stops = rng.choice(places, int(between(rng, 8, 3000)))
    if rng.random() < 0.3:  # One route, as on a river or a railway.
        stops = CENTRE + (stops - CENTRE).imag * 1j + (stops - CENTRE).real * 0.05
    reports, speed, wait = (
        int(between(rng, 2e4, 2e5)),
        between(rng, 2e-3, 2e-2),
        between(rng, 2, 80),
    )
    visited = rng.choice(stops, reports // 3)
    visited += rng.normal(size=2 * len(visited)).view(complex) * between(rng, 1e-4, 1e-2)
    waits = rng.exponential(wait, len(visited)) * rng.exponential(1, len(visited))
    moves = np.abs(np.diff(visited, append=visited[0])) / speed
    clock = np.r_[0, np.c_[waits, moves].ravel().cumsum()[:-1]]
    points = np.interp(np.arange(reports), clock, visited.repeat(2))
    points += rng.normal(size=2 * reports).view(complex) * between(rng, 2e-5, 1e-3)
    vehicle, report = np.divmod(np.arange(reports), length := reports // int(between(rng, 5, 400)))
    times = rng.random(vehicle.max() + 1)[vehicle] + report / length * between(rng, 0.1, 30)
    pace = np.exp(_curves(rng, 1, slices)[0] * between(rng, 0.05, 0.5)).cumsum()
    return points, np.searchsorted(pace / pace[-1], times % 1)
