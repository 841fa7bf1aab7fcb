"""What 168 slices cost beside one map: to build, and to query as a sum.

python pipelines/benchmarks/slices.py [--rows N] [--repeats N] [--folder DIR]
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from harness import GEODP, measure, print_header, print_ratios, print_row, workspace
from inputs import PARTITION_ROWS, ROWS_PER_PERSON, written

import geodp
from geodp.sample import BOUNDS, city_trips

SLICINGS = {
    "one map": [],
    "168 slices": ["--time", "time", "--timezone", "UTC", "--slices", "weekday,hour"],
}
UNITS = {"row": ["--unit", "row"], "person": ["--user", "person"]}


def timed_trips(rows: int):
    for seed, start in enumerate(range(0, rows, PARTITION_ROWS)):
        frame = city_trips(min(PARTITION_ROWS, rows - start), rows // ROWS_PER_PERSON, seed)
        yield pa.Table.from_pandas(frame[["lon", "lat", "person", "time"]])


def interval_seconds(path: Path) -> float:
    """The CPU time to open a release and give 10,000 intervals."""
    corners = np.sort(np.random.default_rng(0).uniform(BOUNDS[:2], BOUNDS[2:], (10_000, 2, 2)), 1)
    start = time.process_time()
    geodp.open(path).estimate(corners.reshape(-1, 4))
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="keep the input here for the next run")
    options = parser.parse_args()
    with workspace(options.folder) as folder:
        points = written(folder / f"timed-{options.rows}.parquet", timed_trips(options.rows))
        build = [*GEODP, "build", points, "--overwrite", "--epsilon", 1, "--bounds", *BOUNDS]
        paths = {name: folder / f"{name}.geodp" for name in SLICINGS}
        for unit, flags in reversed(UNITS.items()):
            costs = {
                name: measure([*build, *flags, *slicing, "-o", paths[name]], options.repeats)
                for name, slicing in SLICINGS.items()
            }
            print_ratios(f"build per {unit}", costs)
        box = ["--bbox", -74.02, 40.70, -73.97, 40.76]
        costs = {k: measure([*GEODP, "query", p, *box], options.repeats) for k, p in paths.items()}
        print_ratios("query --bbox", costs)
        print_header("10,000 intervals", "CPU seconds", "MB")
        for name, path in paths.items():
            seconds = min(interval_seconds(path) for _ in range(options.repeats + 1))
            print_row(name, seconds, path.stat().st_size / 1e6)


if __name__ == "__main__":
    main()
