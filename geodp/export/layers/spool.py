"""A layer that waits on disk until its header can be written.

Formats declare their types of geometry before the first row, and those are known after the last.
GDAL is then fed from a file, so no error or interrupt in making the rows has to pass through it.
"""

from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import pyarrow
import shapely
from geopandas import GeoSeries


class Spool:
    """Batches of rows with one schema, and what a header says of their shapes.

    Attributes
    ----------
    kinds
        The types of geometry, such as ``"Polygon"``.
    has_z, has_gaps
        Whether any shape has heights; whether any is missing or empty.
    farthest_x
        The largest absolute x.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._writer: Any = None
        self.schema: Any = None
        self.crs: Any = None
        self.geometry, self.rows, self.farthest_x = "", 0, 0.0
        self.kinds: set[str] = set()
        self.has_z = self.has_gaps = False

    def add(self, table: pyarrow.Table, shapes: GeoSeries) -> None:
        """Keep a table, whose column with the name of ``shapes`` holds those as WKB."""
        if self._writer is None:
            self.schema, self.crs, self.geometry = table.schema, shapes.crs, str(shapes.name)
            self._writer = pyarrow.ipc.new_stream(self._file, self.schema)
        self._writer.write_table(table)
        geometries = shapes.to_numpy()
        gaps = shapely.is_missing(geometries) | shapely.is_empty(geometries)
        examples = np.unique(shapely.get_type_id(geometries), return_index=True)[1]
        self.kinds |= {shape.geom_type for shape in geometries[examples] if shape is not None}
        self.rows += len(table)
        self.has_z |= bool(shapely.has_z(geometries[~gaps]).any())
        self.has_gaps |= bool(gaps.any())
        sides = np.abs(shapely.bounds(geometries[~gaps])[:, ::2])
        self.farthest_x = sides.max(initial=self.farthest_x)

    def batches(self) -> Iterator[pyarrow.RecordBatch]:
        """All the rows. No more can be added."""
        self._writer.close()
        self._file.seek(0)
        return iter(pyarrow.ipc.open_stream(self._file))
