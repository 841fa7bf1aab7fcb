"""How often the intervals of a change hold the truth, and how often they show a real change.

    python pipelines/benchmarks/change.py [TRIPS.parquet]

The file has lon, lat and time, over two months or more. Without one, the trips are synthetic, and
people are protected too. Maps are asked about 400 boxes round data points, 100 m to 5 km wide, and
tables about their 1 km cells that hold any trip.
"""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import shapely

import geodp
from geodp.builder import build
from geodp.domain.job import Job

Side = tuple[geodp.Release, pd.DataFrame]


def synthetic() -> pd.DataFrame:
    """Eight weeks. In the second month, the east loses a third of its trips."""
    weeks = [geodp.sample.city_trips(40_000, 30_000, seed) for seed in range(8)]
    trips = pd.concat(
        [own.assign(time=own.time + pd.Timedelta(weeks=n - 4)) for n, own in enumerate(weeks)]
    )
    return trips[(trips.time.dt.month == 2) | (trips.lon < -73.95) | (trips.index % 3 > 0)]


def pairs(trips: pd.DataFrame, options: dict[str, Any]) -> Iterator[tuple[str, Side, Side]]:
    """The later and the earlier release of each comparison, with their rows."""

    def built(slices: str) -> geodp.Release:
        job = Job.from_options(time="time", timezone="UTC", slices=slices, **options)
        return build(trips, job, ledger=None)

    months, days = trips.time.dt.strftime("%Y-%m"), trips.time.dt.strftime("%Y-%m-%d")
    early, late = sorted(months.unique())[:2]
    yield "Two releases", *((built(month), trips[months == month]) for month in (late, early))
    weeks = [[f"{month}-{day:02}" for day in range(8, 15)] for month in (late, early)]
    combined = [geodp.combine([built(day) for day in week]) for week in weeks]
    rows = [trips[days.isin(week)] for week in weeks]
    yield "Two combined weeks", *zip(combined, rows, strict=True)
    whole = built(f"day:{early}..{late}")
    yield (
        "Two months of one release",
        *((whole.select(m), trips[months == m]) for m in (late, early)),
    )
    yield "Two days of one release", *((whole.select(w[0]), trips[days == w[0]]) for w in weeks)


def inside(rows: pd.DataFrame, shapes: Any) -> Any:
    found, _ = shapely.STRtree(shapely.points(rows.lon, rows.lat)).query(shapes, "contains")
    return np.bincount(found, minlength=len(shapes))


def scores(late: Side, early: Side, boxes: Any) -> dict[str, float]:
    table = late[0].query(None if late[0].manifest.zones else boxes, since=early[0])
    shapes = table.to_crs(4326).geometry.to_numpy()
    new, old = inside(late[1], shapes), inside(early[1], shapes)
    asked = (new + old > 0) & (table.covered == 1)
    table, true, old = table[asked], (new - old)[asked], old[asked]
    known = table.percent.notna() & (old > 0)
    percent = pd.Series(100 * true / np.maximum(old, 1), table.index)
    return {
        "difference": np.mean((table.low <= true) & (true <= table.high)),
        "percent": percent.between(table.percent_low, table.percent_high)[known].mean(),
        "flagged": np.mean(table.trend != "within noise"),
        "wrongly": np.mean(((table.low > 0) & (true <= 0)) | ((table.high < 0) & (true >= 0))),
        "width / error": np.mean(table.high - table.low) / np.mean(abs(table["difference"] - true)),
    }


def main(path: str | None = None) -> None:
    trips = pd.read_parquet(path, columns=["lon", "lat", "time"]).dropna() if path else synthetic()
    xy, rng = trips[["lon", "lat"]].to_numpy(), np.random.default_rng(0)
    bounds = (*(xy.min(axis=0) - 0.05).round(2), *(xy.max(axis=0) + 0.05).round(2))
    halves = np.exp(rng.uniform(np.log(0.0005), np.log(0.025), (400, 2)))
    centres = rng.choice(xy, 400) + halves * rng.uniform(-1, 1, (400, 2))
    boxes = np.c_[centres - halves, centres + halves]
    units = {"row": {"unit": "row"}} | ({} if path else {"day": {"user": "person", "per": "day"}})
    found = {}
    for kind, zones in ("map", None), ("table", "grid:1000"):
        for unit, whom in units.items():
            for epsilon in (0.3, 1, 4):
                options = {"bounds": bounds, "epsilon": epsilon, "zones": zones} | whom
                for name, late, early in pairs(trips, options):
                    found[kind, unit, name, epsilon] = scores(late, early, boxes)
    print(pd.DataFrame(found).T.sort_index().round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
