"""A build from each input format, beside the usual library's plain read of the same file.

    python pipelines/benchmarks/readers.py [--rows N ...]

Both run in this process, after a warm-up. The build is per person, on 64 x 64 cells.
"""

import argparse
import csv
import timeit
import uuid
from functools import partial
from pathlib import Path

import geopandas
import pandas as pd
from harness import print_header, print_row, workspace

import geodp


def write_with_uuids(table: pd.DataFrame, path: Path, index: bool) -> None:
    ids = {person: str(uuid.uuid4()) for person in table.person.unique()}
    table.assign(person=table.person.map(ids)).to_csv(path, index=index)


JOB = {"epsilon": 1, "user": "person", "max_points": 5, "mechanism": "identity", "depth": 6}
LAYER = (geopandas.GeoDataFrame.to_file, partial(geopandas.read_file, use_arrow=True))
READ_CSV = partial(pd.read_csv, engine="pyarrow")
TABLES = {
    "parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "csv": (pd.DataFrame.to_csv, READ_CSV),
    "quoted.csv": (partial(pd.DataFrame.to_csv, quoting=csv.QUOTE_ALL), READ_CSV),
    "uuid.csv": (write_with_uuids, READ_CSV),
    "csv.gz": (pd.DataFrame.to_csv, READ_CSV),
    "xlsx": (pd.DataFrame.to_excel, pd.read_excel),
}
LAYERS = {
    "geoparquet": (geopandas.GeoDataFrame.to_parquet, geopandas.read_parquet),
    **dict.fromkeys(("gpkg", "shp", "fgb", "geojson", "geojsonl"), LAYER),
}
MOST_SHEET_ROWS = 100_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[50_000, 500_000])
    print_header("format", "rows", "build, s", "plain read, s", "ratio")
    with workspace(None) as folder:
        for rows in parser.parse_args().rows:
            table = geodp.sample.city_trips(rows)[["person", "lon", "lat"]]
            points = geopandas.points_from_xy(table.lon, table.lat, crs=4326)
            layer = geopandas.GeoDataFrame(table[["person"]], geometry=points)
            geodp.privatize(table, bounds=geodp.sample.BOUNDS, **JOB)
            for ending, (write, read) in (TABLES | LAYERS).items():
                if ending == "xlsx" and rows > MOST_SHEET_ROWS:
                    continue
                path = folder / f"{rows}.{ending}"
                write(table if ending in TABLES else layer, path, index=False)
                build = partial(geodp.privatize, path, bounds=geodp.sample.BOUNDS, **JOB)
                ours, theirs = (
                    min(timeit.repeat(job, number=1, repeat=2))
                    for job in (build, partial(read, path))
                )
                print_row(ending, f"{rows:,}", ours, theirs, ours / theirs)


if __name__ == "__main__":
    main()
