"""Run the three jobs in this folder as a scheduler would, on two months of synthetic trips.

    python pipelines/monthly/demo.py [DAYS OF EACH MONTH]

In March, the east of the city has a third fewer trips a day than in February.
"""

import sys
from pathlib import Path

import pandas as pd

import geodp
import geodp.jobs

JOBS = Path(__file__).parent
OUTPUT = JOBS.parents[1] / "output" / "monthly"


def deliver(day: pd.Timestamp) -> None:
    """Add one day's file to the folder that the daily job reads."""
    trips = geodp.sample.city_trips(5_000, people=8_000, seed=day.toordinal())
    trips["time"] += day - trips["time"].dt.normalize()
    if day.month == 3:
        trips = trips[(trips["lon"] < -73.95) | (trips.index % 3 > 0)]
    (OUTPUT / "incoming").mkdir(parents=True, exist_ok=True)
    trips.to_parquet(OUTPUT / "incoming" / f"{day.date()}.parquet")


def main(days: int = 31) -> None:
    for month in ("2024-02", "2024-03"):
        for day in pd.date_range(month, pd.Period(month).end_time)[:days]:
            deliver(day)
            geodp.jobs.run(JOBS / "daily.toml", {"date": day.date()})
        print("Rolled up", geodp.jobs.run(JOBS / "rollup.toml", {"month": month}).release)
    geodp.jobs.run(JOBS / "change.toml", {"month": "2024-03", "before": "2024-02"})
    print("The change is in", OUTPUT / "2024-03-change.gpkg")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
