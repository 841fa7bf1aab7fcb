"""Boxes, intervals and polygons from an `auto` release of a million cells, beside their peers.

python pipelines/benchmarks/queries.py [--zones FILE] [--folder DIR]
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import geopandas
import numpy as np
import shapely
from exactextract import exact_extract
from exactextract.raster import NumPyRasterSource
from harness import GEODP, measure, print_header, print_row, workspace

import geodp
from geodp.release.queries.boxes import to_lattice
from geodp.release.queries.indexing import build_index
from geodp.release.queries.traversal import Profiles, box_sums
from geodp.sample import BOUNDS, city_trips

LOW, HIGH = np.reshape(BOUNDS, (2, 2))
SIDES = {"small": (0.002, 0.015), "medium": (0.015, 0.1), "large": (0.1, 0.6)}
"""The sides of boxes, as shares of the bounds'."""
BATCH, GRID = 1_000_000, 1024


def timed(work: Callable[[], object], repeats: int = 3) -> tuple[float, float]:
    """Seconds on the clock and of CPU, for the quickest of some runs."""
    costs = []
    for _ in range(repeats):
        clock, cpu = time.perf_counter(), time.process_time()
        work()
        costs.append((time.perf_counter() - clock, time.process_time() - cpu))
    return min(costs)


def random_boxes(points: np.ndarray, sides: tuple[float, float]) -> np.ndarray:
    """Half lie over a point, and half anywhere."""
    rng = np.random.default_rng(0)
    sizes = np.exp(rng.uniform(*np.log(sides), (BATCH, 2))) * (HIGH - LOW)
    anchors = rng.uniform(LOW, HIGH, (BATCH, 2))
    anchors[::2] = rng.choice(points, BATCH // 2)
    corners = anchors - sizes * rng.random((BATCH, 2))
    return np.c_[corners, corners + sizes]


def summed_area_counts(table: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The peer for boxes: a flat grid's summed-area table, interpolated for cut cells."""
    edges = np.clip((boxes - np.tile(LOW, 2)) / np.tile(HIGH - LOW, 2) * GRID, 0, GRID - 1e-9).T
    cells, parts = edges.astype(int), edges % 1

    def mass(x: int, y: int) -> np.ndarray:
        at = cells[y] * (GRID + 1) + cells[x]
        south, north = (
            table.take(row) * (1 - parts[x]) + table.take(row + 1) * parts[x]
            for row in (at, at + GRID + 1)
        )
        return south + parts[y] * (north - south)

    return mass(2, 3) - mass(0, 3) - mass(2, 1) + mass(0, 1)


def boxes_table(release: geodp.Release, grid: np.ndarray, points: np.ndarray) -> None:
    table = np.pad(grid.cumsum(0).cumsum(1), ((1, 0), (1, 0)))
    print_header(
        "a million boxes", "count, s", "CPU s", "NumPy table, s", "ratio", "interval, s", "CPU s"
    )
    for name, sides in SIDES.items():
        boxes = random_boxes(points, sides)
        counts = timed(partial(release.count, boxes))
        peer, _ = timed(partial(summed_area_counts, table, boxes))
        intervals = timed(partial(release.interval, boxes), 2)
        print_row(name, *counts, peer, counts[0] / peer, *intervals)


def methods_table(release: geodp.Release, points: np.ndarray) -> None:
    """What each table costs and saves. The thresholds in queries/answering.py come from this."""
    tree, asked = release.content.tree, 10_000
    index, profiles = build_index([tree]), Profiles.of(tree)
    print_header("CPU time", "walk", "with profiles", "summed-area index")
    making = (
        timed(make, 1)[1] for make in (lambda: Profiles.of(tree), lambda: build_index([tree]))
    )
    print_row("making the tables, s", 0.0, *making)
    methods = (
        partial(box_sums, tree),
        partial(box_sums, tree, profiles=profiles),
        index.counts,
    )
    for name, sides in SIDES.items():
        boxes = to_lattice(release.lattice, random_boxes(points, sides)[:asked])
        costs = (timed(partial(method, boxes))[1] for method in methods)
        print_row(f"a {name} box, µs", *(cost * 1e6 / asked for cost in costs))


def first_use_table(path: Path, points: np.ndarray, zones: Path) -> None:
    boxes = random_boxes(points, SIDES["medium"])
    print_header("from a release just opened", "seconds", "CPU seconds")
    for method in ("count", "interval"):
        ask = partial(getattr(geodp.open(path), method), boxes)
        print_row(f"`{method}` of a million boxes, making its tables", *timed(ask, 1))
    for option in (("--bbox", -74.02, 40.70, -73.97, 40.76), ("--regions", zones)):
        cost = measure([*GEODP, "query", path, *option], repeats=5)
        print_row(f"`geodp query {option[0]}`, whole process", cost.seconds, cost.cpu_seconds)


def zones_table(release: geodp.Release, grid: np.ndarray, zones: geopandas.GeoDataFrame) -> None:
    raster = NumPyRasterSource(grid[::-1].copy(), *BOUNDS, srs_wkt=zones.crs.to_wkt())
    ours = timed(partial(release.query, zones))
    peer = timed(partial(exact_extract, raster, zones, "sum"))
    vertices = zones.count_coordinates().sum()
    print_header(f"{len(zones)} zones, {vertices:,} vertices", "seconds", "CPU seconds", "ratio")
    print_row("geodp, with intervals", *ours, 1.0)
    print_row(f"exactextract on {GRID} x {GRID} pixels", *peer, peer[0] / ours[0])


def invented_zones(points: np.ndarray) -> geopandas.GeoDataFrame:
    area = shapely.box(*BOUNDS)
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(points[:263])))
    zones = shapely.intersection(cells, area)
    return geopandas.GeoDataFrame(geometry=shapely.segmentize(zones, 2e-4), crs=4326)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--zones", type=Path, help="polygons in New York; invented if left out")
    parser.add_argument("--folder", type=Path, help="keep the release here between runs")
    options = parser.parse_args()
    points = city_trips(5_000_000)[["lon", "lat"]].to_numpy()
    with workspace(options.folder) as folder:
        path, zones_path = folder / "million.geodp", folder / "zones.gpkg"
        if not path.exists():
            geodp.privatize(points, bounds=BOUNDS, epsilon=20, unit="row").save(path)
        release = geodp.open(path)
        print(f"{len(release.content.cells[1]):,} cells")
        zones = geopandas.read_file(options.zones) if options.zones else invented_zones(points)
        zones.to_file(zones_path)
        grid = release.raster(*np.linspace(LOW, HIGH, GRID + 1).T)
        boxes_table(release, grid, points)
        methods_table(release, points)
        zones_table(release, grid, zones.to_crs(4326))
        first_use_table(path, points, zones_path)


if __name__ == "__main__":
    main()
