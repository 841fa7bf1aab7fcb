"""Inputs on a web server."""

import itertools
import threading
import zipfile

import geopandas
import pytest
import shapely

from geodp import remote
from geodp.domain.errors import GeodpError
from geodp.location import Url

POINTS = [(x / 8, 2.0) for x in range(1000)]
CSV = "lon,lat\n" + "".join(f"{x},{y}\n" for x, y in POINTS)


@pytest.fixture
def csv(web, tmp_path):
    (tmp_path / "a.csv").write_text(CSV)
    return f"{web.url}/a.csv"


@pytest.mark.parametrize("has_ranges", [True, False])
@pytest.mark.parametrize("ending", ["gpkg", "fgb", "shp", "geojson", "parquet", "zip"])
def test_each_format_is_read_under_a_signed_query(ending, has_ranges, web, read, tmp_path):
    frame = geopandas.GeoDataFrame({"n": range(1000)}, geometry=shapely.points(POINTS), crs=4326)
    if ending == "zip":
        with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
            archive.writestr("a.csv", CSV)
    else:
        (frame.to_parquet if ending == "parquet" else frame.to_file)(tmp_path / f"a.{ending}")
    web.has_ranges, query = has_ranges, "?sig=a%2Fb.c%3D"
    assert sorted(read(f"{web.url}/a.{ending}{query}")) == POINTS
    assert all(path.endswith(query) for path in web.seen)


@pytest.mark.parametrize("has_ranges", [True, False])
@pytest.mark.parametrize("fault", [503, 429, "cut"])
def test_a_failure_that_passes_loses_and_repeats_no_row(fault, has_ranges, web, csv, read):
    web.has_ranges = has_ranges
    read(csv)
    for first in range(len(web.seen)):
        count = itertools.count(-first)
        web.fault = lambda _, count=count: fault if next(count) in (0, 1) else None
        assert read(csv) == POINTS


@pytest.mark.parametrize("after", [0, 5])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (401, r"refused \(HTTP 401\)"),
        (403, r"refused \(HTTP 403\)"),
        (404, "No such file"),
        (503, "503 Service Unavailable. Try again"),
        ("cut", "connection broke"),
    ],
)
def test_a_failure_that_stays_is_named_truly(fault, cause, after, web, csv, read):
    web.fault = lambda _: fault if len(web.seen) > after else None
    with pytest.raises(GeodpError, match=cause) as caught:
        read(csv.replace("//", "//me:hunter2@") + "?token=hunter2")
    assert "hunter2" not in f"{caught.value} {caught.value.private_note} {caught.value.__context__}"
    assert "damaged" not in str(caught.value)


def test_only_silence_is_timed(web, csv, read, monkeypatch):
    assert remote.connect(csv)[0].kwargs["timeout"].total is None
    monkeypatch.setattr(remote, "SILENCE_SECONDS", 0.05)
    given_up = threading.Event()
    web.fault = lambda _: given_up.wait(120) and None
    with pytest.raises(GeodpError, match="timed out"):
        read(csv)
    given_up.set()


def test_a_download_never_resumes_in_other_content(web, csv, tmp_path):
    web.has_ranges, web.fault = False, lambda request: None if request.headers["Range"] else "cut"
    changed = threading.Event()
    web.pause = lambda: changed.wait(120)
    with Url(csv).open("rb") as stream:
        assert stream.read(3) == b"lon"
        (tmp_path / "a.csv").write_text(CSV.upper())
        web.fault = lambda _: None
        changed.set()
        with pytest.raises(GeodpError, match="changed while it was read"):
            stream.read()


@pytest.mark.parametrize(
    ("query", "copies"),
    [
        ("X-Amz-Signature={0}&X-Amz-Date={0}&versionId=7", 1),
        ("AWSAccessKeyId=a&Expires={0}&Signature={0}", 1),
        ("X-Goog-Signature={0}", 1),
        ("sv=1&se={0}&sp=r&sig={0}", 1),
        ("token={0}", 1),
        ("month={0}&sig={0}", 2),
        ("st={0}", 2),
    ],
)
def test_a_signature_does_not_make_a_file_another(query, copies, csv, read):
    assert read([f"{csv}?{query.format(n)}" for n in (1, 2)]) == POINTS * copies


@pytest.mark.parametrize("error", [TypeError, KeyError, ValueError, OSError(28, "secret")])
def test_an_unforeseen_error_is_not_called_damage(error, csv, read, monkeypatch):
    def fail(*_):
        raise error

    monkeypatch.setattr("geodp.sources.formats.delimited.open_delimited", fail)
    with pytest.raises(GeodpError, match=r"does not know|No space") as caught:
        read(csv)
    assert "damaged" not in str(caught.value)
    assert "secret" not in str(caught.value)
