import math
import pickle

import pytest

from geodp.domain.job.reading import Reading
from geodp.sources import open_source
from geodp.sources.rows import Columns


def _text(value):
    return value.decode(errors="replace") if isinstance(value, bytes) else value


@pytest.fixture(scope="session")
def read():
    """Every row as (x, y), then its id, count, category and time if asked for. NaN is None."""

    def rows_of(points, user=None, count=None, category=None, **options):
        columns = Columns(user=user, count=count, category=category)
        found = []
        for part in open_source(points, Reading(**options), columns).parts:
            needs = [] if part.needs is None else [part.needs.compute(scheduler="synchronous")]
            for rows in pickle.loads(pickle.dumps(part.read))(*needs):
                values = [[None if math.isnan(v) else v for v in c] for c in (rows.x, rows.y)]
                for column in (rows.person, rows.people, rows.category, rows.time):
                    if column is not None:
                        values.append(map(_text, column.tolist()))
                found += zip(*values, strict=True)
        return found

    return rows_of


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file, exactly as given."""

    def save(content, name="points.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save
