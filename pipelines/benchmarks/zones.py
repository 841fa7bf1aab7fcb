"""Counts on zones beside a 1024 by 1024 grid, and beside geopandas' spatial join.

    python pipelines/benchmarks/zones.py [--rows N] [--folder DIR] [--zones FILE --zone-id COLUMN]

With no file, the zones are 263 generated polygons with about 30,000 corners in all.
"""

import argparse
import time
from pathlib import Path

import geopandas
import numpy as np
import pyarrow.parquet as pq
import shapely
from harness import GEODP, measure, print_ratios, workspace
from inputs import trips, written

import geodp
from geodp.sample import BOUNDS, city_trips

REPEATS = 3
JOINED_ROWS = 2_000_000
"""The spatial join is timed on this many rows, and scaled to all."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=50_000_000)
    parser.add_argument("--folder", type=Path, help="keep the inputs here for the next run")
    parser.add_argument("--zones", type=Path)
    parser.add_argument("--zone-id", default="zone")
    options = parser.parse_args()
    with workspace(options.folder) as folder:
        points = written(folder / f"trips-{options.rows / 1e6:g}M.parquet", trips(options.rows))
        zones = options.zones or generated(folder / "zones.geojson")
        jobs = {
            "1024 x 1024 grid": {"mechanism": "identity", "depth": 10},
            "polygons": {"zones": zones, "zone_id": options.zone_id},
            "h3:8": {"zones": "h3:8"},
            "grid:250": {"zones": "grid:250"},
        }
        print_ratios("Whole processes", {k: command(points, folder, v) for k, v in jobs.items()})
        seconds = {name: in_python(points, job) for name, job in jobs.items()}
        seconds["geopandas' sjoin, with no noise"] = joined(points, zones) * options.rows
        print("In a running Python process")
        for name, own in seconds.items():
            print(f"  {name:<34}{own:7.2f} s{own / seconds['1024 x 1024 grid']:8.2f} times")


def generated(path: Path) -> Path:
    """Zones that are small where the points are dense, with wavy borders."""
    seeds, frame = shapely.multipoints(city_trips(263)[["lon", "lat"]]), shapely.box(*BOUNDS)
    cells = shapely.get_parts(shapely.voronoi_polygons(seeds, extend_to=frame)) & frame
    cells = shapely.segmentize(cells, 0.001)
    wavy = shapely.transform(cells, lambda xy: xy + 1e-4 * np.sin(xy[:, ::-1] * 2000))
    geopandas.GeoDataFrame({"zone": range(len(wavy))}, geometry=wavy, crs=4326).to_file(path)
    return path


def command(points: Path, folder: Path, job: dict):
    flags = [word for name, value in job.items() for word in (f"--{name}".replace("_", "-"), value)]
    build = ["build", points, "-o", folder / "out.geodp", "--overwrite", "--bounds", *BOUNDS]
    return measure([*GEODP, *build, "--epsilon", 1, "--unit", "row", *flags], REPEATS)


def in_python(points: Path, job: dict) -> float:
    def once() -> float:
        start = time.perf_counter()
        geodp.privatize(points, bounds=BOUNDS, epsilon=1, unit="row", **job)
        return time.perf_counter() - start

    return min(once() for _ in range(REPEATS))


def joined(points: Path, zones: Path) -> float:
    """Seconds a row."""
    layer, start = geopandas.read_file(zones).to_crs(4326), time.perf_counter()
    rows = next(pq.ParquetFile(points).iter_batches(JOINED_ROWS, columns=["lon", "lat"]))
    shapes = geopandas.points_from_xy(rows["lon"], rows["lat"], crs=4326)
    geopandas.GeoDataFrame(geometry=shapes).sjoin(layer)["index_right"].value_counts()
    return (time.perf_counter() - start) / len(rows)


if __name__ == "__main__":
    main()
