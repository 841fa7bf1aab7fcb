import functools
import http.server
import os
import subprocess
import sys
import threading
import zipfile

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import geodp
from geodp.accounting.ledger import Ledger
from geodp.domain.budget import Budget
from geodp.domain.errors import BudgetError, GeodpError
from geodp.domain.job.reading import Reading
from geodp.sources import open_source, open_tables
from geodp.sources.formats import parquet
from geodp.sources.rows import Columns

ONE, TWO = "lon,lat\n1,2\n", "lat;lon\n4;3\n"


def test_files_in_a_glob_may_differ_in_format_order_and_types(read, saved, tmp_path):
    saved("id,lon,lat\n7,1,2\n", "a.csv")
    pq.write_table(pa.table({"LAT": ["4"], "ID": [7], "LON": [3]}), tmp_path / "b.parquet")
    saved("", "_SUCCESS")
    assert read(tmp_path / "*", user="id") == [(1, 2, "7"), (3, 4, 7)]


def test_a_file_matched_twice_is_read_once(read, saved, tmp_path, monkeypatch):
    path = saved(ONE)
    (tmp_path / "soft.csv").symlink_to(path)
    os.link(path, tmp_path / "hard.csv")
    monkeypatch.chdir(tmp_path)
    inputs = ["soft.csv", "./points.csv", "*.csv", tmp_path, path.as_uri()]
    assert read(inputs) == [(1, 2)]
    assert open_source(inputs, Reading(), Columns()).paths[0] == str(path.resolve())


def test_names_that_exist_are_not_globs(read, saved, tmp_path):
    saved(TWO, "a1.csv")
    assert read(saved(ONE, "a[1].csv")) == [(1, 2)]
    assert read(saved(ONE, "copy [2]/a.csv").parent / "*.csv") == [(1, 2)]


def test_a_partitioned_folder_has_its_keys_as_columns(read, saved, tmp_path):
    table = pa.table({"lon": [1, 3], "lat": [2, 4], "who": ["a b", None]})
    pq.write_to_dataset(table, tmp_path / "trips", partition_cols=["who"])
    for name in ("_metadata", "README.txt", "_temporary/0.parquet", ".0.parquet.crc"):
        saved("not data", f"trips/{name}")
    assert set(read(tmp_path / "trips", user="who")) == {(1, 2, "a b"), (3, 4, None)}


@pytest.mark.parametrize(
    ("other", "cause"), [("a.geojson", "several formats"), ("_delta_log/0.json", "deleted rows")]
)
def test_a_folder_that_may_hold_rows_twice_is_refused(other, cause, read, saved, tmp_path):
    saved(ONE), saved("{}", other)
    with pytest.raises(GeodpError, match=cause):
        read(tmp_path)


@pytest.mark.parametrize("name", ["gone.csv", "*.csv"])
def test_a_missing_file_is_named(name, read, tmp_path):
    with pytest.raises(GeodpError, match="No such file"):
        read(tmp_path / name)


def test_an_archive_of_several_files_needs_a_choice(read, tmp_path):
    path = tmp_path / "months.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in {"in/a.csv": ONE, "notes.txt": "", "__MACOSX/a.csv": ""}.items():
            archive.writestr(name, content)
    assert read(path) == [(1, 2)]
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("b.csv", TWO)
    with pytest.raises(GeodpError, match=r"--layer: `geodp inspect` lists them"):
        read(path)
    with pytest.raises(GeodpError, match=r"--layer: 'b.csv', 'in/a.csv'"):
        open_tables(path, Reading(), {})
    assert read(path, layer="b") == [(3, 4)]
    assert len(read(path, layer="*.csv")) == 2


def test_fsspec_urls(read, tmp_path):
    memory, folder = fsspec.filesystem("memory"), f"memory://{tmp_path.name}"
    memory.pipe(f"{folder}/a.csv", ONE.encode())
    with memory.open(f"{folder}/more/b.parquet", "wb") as stream:
        pq.write_table(pa.table({"x": [3], "y": [4]}), stream)
    assert read([f"{folder}/*.csv", f"{folder}/a.csv", f"{folder}/more"]) == [(1, 2), (3, 4)]
    with pytest.raises(GeodpError, match=r"gone\.csv"):
        read(f"{folder}/gone.csv")


def test_a_web_server_that_serves_no_ranges(read, saved, tmp_path):
    pytest.importorskip("aiohttp")
    saved(ONE + "1,2\n" * 9)
    pq.write_table(pa.table({"x": range(20_000), "y": range(20_000)}), tmp_path / "b.parquet")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            site = f"http://127.0.0.1:{server.server_port}"
            assert read(f"{site}/points.csv?key=1") == [(1, 2)] * 10
            assert len(read(f"{site}/b.parquet")) == 20_000
        finally:
            server.shutdown()


def test_large_files_are_split_and_small_ones_bundled(read, tmp_path, monkeypatch):
    table = pa.table({"x": range(100), "y": range(100)})
    for name in "abc":
        pq.write_table(table, tmp_path / f"{name}.parquet", row_group_size=7)
    assert len(open_source(tmp_path, Reading(), Columns()).parts) == 1
    monkeypatch.setattr(parquet, "PIECE_ROWS", 20)
    monkeypatch.setattr("geodp.sources.PIECE_ROWS", 20)
    assert len(open_source(tmp_path, Reading(), Columns()).parts) == 15
    assert read(tmp_path) == [(i, i) for i in range(100)] * 3


def test_one_huge_row_group_is_shared_among_the_cores(read, tmp_path, monkeypatch):
    pq.write_table(pa.table({"x": range(100), "y": range(100)}), tmp_path / "a.parquet")
    monkeypatch.setattr(parquet, "_MOST_SHARES", 3)
    for name in ("formats.parquet.BATCH_ROWS", "formats.parquet.PIECE_ROWS", "PIECE_ROWS"):
        monkeypatch.setattr(f"geodp.sources.{name}", 7)
    assert len(open_source(tmp_path, Reading(), Columns()).parts) == 3
    assert read(tmp_path) == [(i, i) for i in range(100)]


def test_plain_files_import_no_heavy_library(saved, tmp_path):
    saved("id,lon,lat\n1,1.5,n/a\n")
    pq.write_table(pa.table({"id": [1], "lon": [1.5], "lat": [2]}), tmp_path / "b.parquet")
    script = f"""
import sys
from geodp.sources import Columns, Reading, open_source
for part in open_source({str(tmp_path / "*")!r}, Reading(), Columns(user="id")).parts:
    list(part.read())
print(*{{"pandas", "pyproj", "dask.dataframe", "numba", "fsspec"}} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script]).split() == []


@pytest.mark.parametrize("suffix", [".gz", ".zip"])
def test_a_file_beside_its_packed_copy_is_not_counted_twice(suffix, read, saved, tmp_path):
    saved(ONE), saved(ONE, f"points.csv{suffix}")
    with pytest.raises(GeodpError, match="copies"):
        read(tmp_path / "*")


def test_a_url_that_hides_its_archive_from_the_ledger_is_refused(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("points.csv", ONE)
    with pytest.raises(GeodpError, match="--layer"):
        read(f"zip://points.csv::{tmp_path}/a.zip")


@pytest.mark.parametrize("target", ["store", "store/points.csv"])
def test_a_link_does_not_escape_the_cap_on_its_folder(target, saved, tmp_path):
    saved(ONE, "store/points.csv")
    (capped := tmp_path / "capped").mkdir()
    (capped / os.path.basename(target)).symlink_to(tmp_path / target)
    Ledger().cap(capped, Budget(epsilon=0.5))
    with pytest.raises(BudgetError):
        geodp.privatize(capped, bounds=(0, 0, 9, 9), epsilon=1, unit="row")


def test_an_empty_folder_is_zero_rows_and_is_charged(tmp_path):
    (tmp_path / "_SUCCESS").touch()
    with pytest.warns(UserWarning, match="Too few"):
        geodp.privatize(tmp_path, bounds=(0, 0, 1, 1), epsilon=1, user="id", depth=1)
    (account,) = Ledger().accounts(str(tmp_path))
    assert "ε = 1" in str(account)


def test_files_of_one_ending_are_all_data_whatever_they_are_called(read, saved, tmp_path):
    saved(ONE, "bike_info.txt"), saved(TWO, "bikes.txt")
    assert read(tmp_path) == [(1, 2), (3, 4)]
