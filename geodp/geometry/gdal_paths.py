"""Local paths in a form that pyogrio hands to GDAL as they are."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_SPECIAL = "[!;?{}]"


@contextmanager
def gdal_path(path: str | os.PathLike[str]) -> Iterator[str]:
    """The path or, if pyogrio would take parts of it for parts of a URL, a link to the file.

    The files beside it, such as a Shapefile's others, are linked too. SQLite follows the link, and
    so finds a GeoPackage's write-ahead log.
    """
    real = Path(path).absolute()
    if not re.search(_SPECIAL, str(real)):
        yield str(real)
        return
    with tempfile.TemporaryDirectory() as folder:
        stem = re.sub(_SPECIAL, "_", real.stem)  # A Shapefile's layer is named after it.
        for file in real.parent.iterdir():
            if file.stem == real.stem:
                Path(folder, stem + file.suffix).symlink_to(file)
        yield str(Path(folder, stem + real.suffix))
