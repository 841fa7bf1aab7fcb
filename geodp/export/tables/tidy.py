"""A table on zones with one row for each entry, as CSV or Parquet."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas

from geodp.domain.axes import selection
from geodp.export.layers.attributes import is_too_wide
from geodp.export.layers.writing import BATCH_ROWS, write_plain
from geodp.export.metadata import file_metadata
from geodp.export.options import Options
from geodp.release.zone_table import ZoneTable


def write(table: ZoneTable, path: Path, options: Options) -> None:
    """Write the table in the format that the ending names."""
    frames = (with_factors(frame, table) for frame in table.tables(4 * BATCH_ROWS))
    ending, metadata = path.suffix.lower(), file_metadata(table.manifest)
    write_plain(with_one_id_type(frames, table, ending), path, ending, metadata)


def with_one_id_type(frames: Iterator[Any], table: ZoneTable, ending: str) -> Iterator[Any]:
    """Make the ids text in every batch, if any is too long a number for the format."""
    keys = ("origin", "destination") if table.manifest.flows else ("zone",)
    types = dict.fromkeys(keys if is_too_wide(table.zones.ids, ending) else (), "string")
    return (frame.astype(types) for frame in frames)


def with_factors(frame: pandas.DataFrame, table: ZoneTable) -> pandas.DataFrame:
    """Put a column for each factor of crossed slices, such as the weekday, after ``slice``."""
    factors = selection.factor_columns(table.manifest) if "slice" in frame else {}
    for name, labels in reversed(factors.items()):
        column = frame["slice"].map(dict(zip(table.slices, labels, strict=True)))
        frame.insert(frame.columns.get_loc("slice") + 1, name, column)
    return frame
