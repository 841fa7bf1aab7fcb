import errno
from unittest import mock

import pandas
import pytest
import shapely
from pyogrio.errors import DataSourceError

from geodp.sample import BOUNDS, city_trips


@pytest.fixture
def saved(seeded_build, tmp_path):
    options = {"bounds": BOUNDS, "epsilon": 1, "unit": "row", "mechanism": "uniform-grid"}
    release = seeded_build(city_trips(3000), **options)
    release.save(tmp_path / "a.geodp")
    return release


def test_options_reach_the_export(cli, saved, tmp_path):
    assert cli("export", tmp_path / "a.geodp", tmp_path / "a.csv", "--h3", 6)[0] == 0
    table = pandas.read_csv(tmp_path / "a.csv")
    assert table["count"].sum() == pytest.approx(saved.total)
    assert table.h3.str.startswith("86").all()
    status, _, _ = cli("export", tmp_path / "a.geodp", "-o", tmp_path / "a.png", "--bbox", *BOUNDS)
    assert status == 0


def test_mistakes_exit_with_a_remedy(cli, saved, tmp_path):
    status, _, error = cli("export", tmp_path / "a.geodp", tmp_path / "a.tif", "--slices", "07")
    assert (status, "no slices" in error) == (2, True)
    status, _, error = cli("export", tmp_path / "a.geodp", tmp_path / "a.geodp", "--overwrite")
    assert (status, "Give the release first" in error) == (2, True)


def test_a_name_without_an_ending_is_said_to_be_a_web_map(cli, saved, tmp_path):
    assert "web map" in cli("export", tmp_path / "a.geodp", tmp_path / "pmtiles")[1]


@pytest.mark.parametrize(
    "error",
    [
        MemoryError("Unable to allocate 12,345 rows"),
        OSError(errno.ENOMEM, "Cannot allocate memory"),
        OSError("libllvmlite.so: failed to map segment from shared object"),
        shapely.errors.GEOSException("std::bad_alloc"),
        DataSourceError("Out of memory"),
        RuntimeError("can't start new thread"),
    ],
)
def test_a_lack_of_memory_is_named(cli, saved, tmp_path, monkeypatch, error):
    monkeypatch.setattr("pyogrio.write_arrow", mock.Mock(side_effect=error))
    status, _, message = cli("export", tmp_path / "a.geodp", tmp_path / "a.gpkg")
    assert (status, "ran out of memory" in message, "12,345" in message) == (2, True, False)
    assert [path.name for path in tmp_path.iterdir()] == ["a.geodp"]
    with pytest.raises(MemoryError):
        saved.export(tmp_path / "a.gpkg")


def test_a_full_disk_or_a_name_is_not_taken_for_memory(cli, saved, tmp_path, monkeypatch):
    full = OSError(errno.ENOSPC, "No space left on device")
    monkeypatch.setattr("pyogrio.write_arrow", mock.Mock(side_effect=full))
    assert "Free some space" in cli("export", tmp_path / "a.geodp", tmp_path / "a.gpkg")[2]
    assert "ran out" not in cli("export", tmp_path / "out of memory.geodp", tmp_path / "a.gpkg")[2]
