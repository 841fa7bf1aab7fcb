"""Training maps: public point sets, altered to resemble many other kinds of location data.

Points are complex numbers in the unit square.
"""

import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from scipy.spatial import KDTree

from geodp import sample

POINTS = 150_000
CENTRE = 0.5 + 0.5j


def load(folder):
    """By name, the sets that ``catalog.json`` lists, from each NAME.parquet's lon and lat."""
    return {
        entry["name"]: _scaled(
            pq.read_table(Path(folder, f"{entry['name']}.parquet")), entry["bbox"]
        )
        for entry in json.loads(Path(folder, "catalog.json").read_text())
    }


def synthetic():
    """A set to stand in for public ones: the sample city."""
    return {"sample city": _scaled(sample.city_trips(POINTS), sample.BOUNDS)}


def scene(rng, sets):
    """A random map, in random order."""
    points, kind = _real(rng, sets), rng.random()
    if kind > 0.83:
        points = cities(rng, downtown(rng, points) if rng.random() < 0.5 else points, sets)
        points = venues(rng, points) if rng.random() < 0.5 else points
    elif kind > 0.68:
        points = streets(rng, downtown(rng, points)) if rng.random() < 0.7 else points
        points = tracks(rng, points) if rng.random() < 0.5 else roads(rng, points)
    elif kind > 0.53:
        points = blurred(rng, downtown(rng, points), 2e-3) if rng.random() < 0.6 else points
        points = venues(rng, points)
    elif kind > 0.33 and rng.random() < 0.7:
        points = streets(rng, downtown(rng, points))
    elif kind > 0.33:
        points = blurred(rng, downtown(rng, points), between(rng, 1e-3, 6e-3))
    if rng.random() < (0.5 if kind > 0.33 else 0.15):
        points = hotspots(rng, points)
    if rng.random() < 0.25:
        points = waters(rng, points)
    points = _reframed(rng, points)
    if rng.random() < 0.15:
        points = rounded(rng, points)
    if rng.random() < 0.15:  # Strays, and the thin countryside between towns.
        strays = rng.random(2 * int(len(points) * between(rng, 0.001, 0.1))).view(complex)
        points = np.r_[points, strays]
    return rng.permutation(points) if len(points) > 2000 else scene(rng, sets)


def between(rng, low, high, size=None):
    """Uniform on a logarithmic scale."""
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def cropped(points):
    return points[(points.real >= 0) & (points.real < 1) & (points.imag >= 0) & (points.imag < 1)]


def blurred(rng, points, spread):
    return points + _normal(rng, len(points)) * spread


def downtown(rng, points):
    """Crowd the points around a few centres, as taxis and visitors are."""
    weights = np.full(len(points), between(rng, 1e-4, 3e-2))
    for centre in rng.choice(points, rng.integers(1, 5)):
        offset = (points - centre) * _rotation(rng) / between(rng, 0.015, 0.12)
        distance = offset.real**2 * between(rng, 1, 8) + offset.imag**2
        weights += between(rng, 0.1, 1) / (1 + distance) ** rng.uniform(1.5, 4)
    return np.repeat(points, _dealt(rng, weights))


def streets(rng, points):
    """Pull points onto a grid of streets, with avenues and busy crossings."""
    size, gap = len(points), between(rng, 1e-3, 8e-3)
    frame = (_rotation(rng) if rng.random() < 0.8 else 1) * rng.choice([1, 1j], size) / gap
    points = blurred(rng, points, between(rng, 3e-4, 4e-3)) * frame
    block = np.where(rng.random(size) < 0.4, 4, 1)
    along = np.where(rng.random(size) < 0.3, np.round(points.imag), points.imag)
    points = (np.round(points.real / block) * block + 1j * along) / frame
    return blurred(rng, points, gap * between(rng, 0.02, 0.2))


def venues(rng, points):
    """Repeat some of the points, a few of them very often."""
    places = rng.choice(points, int(between(rng, 300, 40_000)))
    visits = np.repeat(places, _dealt(rng, rng.lognormal(0, rng.uniform(0.7, 2), len(places))))
    return blurred(rng, visits, between(rng, 1e-5, 1e-3)) if rng.random() < 0.25 else visits


def hotspots(rng, points):
    """Add stations and terminals: single spots, or short curves."""
    spots = rng.integers(1, 30)
    sizes = _dealt(rng, rng.lognormal(0, 1.3, spots), len(points) * between(rng, 0.01, 0.25))
    spot = np.repeat(np.arange(spots), sizes)
    spread = between(rng, 2e-5, 4e-3, spots) * (rng.random(spots) < 0.7)
    along = rng.standard_normal(len(spot))
    curve = blurred(rng, _normal(rng, spots)[spot] * (along + 0.3j * along**2), 0.3)
    return np.r_[points, rng.choice(points, spots)[spot] + spread[spot] * curve]


def tracks(rng, points):
    """Add winding routes between points, slow near their ends."""
    routes, legs = int(between(rng, 3, 400)), 64
    start, end = rng.choice(points, (2, routes, 1))
    time = np.linspace(0, 1, legs + 1)
    bends = _normal(rng, routes * len(time)).reshape(routes, -1).cumsum(1).cumsum(1) * 0.0015
    paths = start + (end - start) * (time + bends - bends[:, -1:] * time)
    route = np.repeat(np.arange(routes), _dealt(rng, rng.lognormal(0, 1.2, routes)))
    part, leg = np.modf(rng.beta(0.6, 0.6, POINTS) * (legs - 1e-3))
    fixes = paths[route, leg.astype(int)] * (1 - part) + paths[route, leg.astype(int) + 1] * part
    others = rng.choice(points, int(POINTS * between(rng, 0.01, 1.5)))
    return np.r_[blurred(rng, fixes, between(rng, 5e-5, 2e-3)), others]


def roads(rng, points):
    """Add traffic on a network of roads: each junction is joined to a few that are near it."""
    junctions = rng.choice(points, int(between(rng, 40, 3000)))
    junctions = blurred(rng, junctions, between(rng, 1e-3, 3e-2, len(junctions)))
    plane = np.c_[junctions.real, junctions.imag]
    start = np.repeat(junctions, 3)
    end = junctions[KDTree(plane).query(plane, [2, 3, 5])[1].ravel()]
    traffic = rng.lognormal(0, rng.uniform(0.7, 1.8), len(end)) * abs(end - start) ** rng.random()
    road, along = np.repeat(np.arange(len(end)), _dealt(rng, traffic)), rng.beta(0.8, 0.8, POINTS)
    bend = 0.3j * rng.standard_normal(len(end))[road] * along * (1 - along)
    fixes = start[road] + (end - start)[road] * (along + bend)
    others = rng.choice(points, int(POINTS * between(rng, 0.02, 1.5)))
    return np.r_[blurred(rng, fixes, between(rng, 5e-5, 1e-3)), others]


def waters(rng, points):
    """Empty some rivers and lakes, whose shores are sharp."""
    for centre in rng.choice(points, rng.integers(1, 6)):
        offset = (points - centre) * _rotation(rng) / between(rng, 0.004, 0.04)
        shore = offset.real + np.sin(offset.imag * rng.uniform(0.1, 0.5))
        points = points[(abs(shore) > 1) | (abs(offset.imag) > between(rng, 2, 60))]
        if len(points) < 100:
            break
    return points


def rounded(rng, points):
    """Keep few decimals of the coordinates."""
    step = between(rng, 1e-4, 3e-3)
    return cropped(np.round(points / step) * step)


def cities(rng, points, sets):
    """Put shrunken maps at some of the points, like dense cities on a continent."""
    sizes = _dealt(rng, rng.lognormal(0, rng.uniform(1, 2), int(between(rng, 8, 300))))
    parts, width = (
        [rng.choice(points, int(POINTS * between(rng, 0.01, 0.3)))],
        between(rng, 7e-4, 0.02),
    )
    for centre, size in zip(rng.choice(points, len(sizes)), sizes, strict=True):
        source = sets[rng.integers(len(sets))]
        city = source[:size] - rng.choice(source)
        parts.append(centre + city * (0.1 + 2 * abs(city)) * width * _normal(rng, 1))
    return np.concatenate(parts)


def _scaled(table, bounds):
    west, south, east, north = bounds
    x = (table["lon"].to_numpy() - west) / (east - west)
    y = (table["lat"].to_numpy() - south) / (north - south)
    return np.random.default_rng(0).permutation(cropped(x + 1j * y))


def _real(rng, sets):
    points = sets[rng.integers(len(sets))]
    if rng.random() < 0.3:
        centre = CENTRE + 0.15 * _normal(rng, 1)
        points = cropped((points - rng.choice(points)) * between(rng, 1, 5) + centre)
    return points[: 2 * POINTS] if len(points) > 3000 else _real(rng, sets)


def _reframed(rng, points):
    points = points - CENTRE if rng.random() < 0.5 else (points - CENTRE).conj()
    rotation = _rotation(rng) if rng.random() < 0.6 else 1j ** rng.integers(4)
    zoom = between(rng, 0.6, 1.2) if rng.random() < 0.85 else between(rng, 0.02, 0.6)
    points = points * rotation * zoom
    points += rng.uniform(-0.15, 0.15) * points.conj()  # Bounds are seldom square on the ground.
    return cropped(points + CENTRE + 0.05 * _normal(rng, 1))


def _dealt(rng, weights, total=POINTS):
    return rng.multinomial(int(total), weights / weights.sum())


def _rotation(rng):
    return np.exp(2j * np.pi * rng.random())


def _normal(rng, size):
    return rng.standard_normal(2 * size).view(complex)
