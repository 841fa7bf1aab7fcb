"""Delta, Iceberg and Spark's streams give their live rows, on a disk and in a bucket."""

import json
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from geodp.domain.errors import GeodpError

ROWS = pa.table({"lon": [1, 2, 3], "lat": [1, 2, 3], "day": ["a b%", "a b%", "c"]})
LIVE = [(1, 1), (3, 3)]


@pytest.fixture(params=["disk", "bucket"])
def placed(request):
    """Where a local folder is read from."""
    return str if request.param == "disk" else request.getfixturevalue("bucket").upload


@pytest.mark.parametrize("has_checkpoint", [False, True])
def test_a_delta_table_in_a_bucket(has_checkpoint, bucket, read, tmp_path):
    deltalake = pytest.importorskip("deltalake")
    for _ in range(2):
        deltalake.write_deltalake(tmp_path / "t", ROWS, partition_by=["day"], mode="overwrite")
    table = deltalake.DeltaTable(tmp_path / "t")
    if has_checkpoint:
        table.create_checkpoint()
    table.delete("lon = 2")
    url = bucket.upload(tmp_path / "t")
    for way in (url, bucket.url, f"{url}/*/*.parquet"):
        assert sorted(read(way, user="day")) == [(1, 1, "a b%"), (3, 3, "c")]
    bucket.server.refuses = lambda request: request.path.endswith(".json")
    with pytest.raises(GeodpError, match="access was refused"):
        read(url)


@pytest.fixture
def iceberg(tmp_path):
    sql = pytest.importorskip("pyiceberg.catalog.sql")
    catalog = sql.SqlCatalog("c", uri="sqlite:///:memory:", warehouse=tmp_path.as_uri())
    catalog.create_namespace("n")
    table = catalog.create_table("n.t", ROWS.schema, location=(tmp_path / "t").as_uri())
    table.append(ROWS)
    table.earlier = Path(table.metadata_location).name
    table.delete("lon = 2")
    return table


def test_an_iceberg_table(iceberg, placed, read, tmp_path):
    assert sorted(iceberg.scan().to_arrow()["lon"].to_pylist()) == [1, 3]
    root = placed(tmp_path / "t")
    for way in (root, f"{root}/data", f"{root}/**/*.parquet"):
        assert sorted(read(way)) == LIVE
    earlier = f"{root}/metadata/{iceberg.earlier}"
    assert len(read(earlier)) == 3
    with pytest.raises(GeodpError, match="only one of its metadata files"):
        read([root, earlier])


def test_after_a_lost_race_to_commit_the_version_must_be_named(iceberg, read, tmp_path):
    current = tmp_path / "t/metadata" / Path(iceberg.metadata_location).name
    current.with_name(f"{current.name[:5]}-lost.metadata.json").write_bytes(current.read_bytes())
    with pytest.raises(GeodpError, match="Only its catalog"):
        read(tmp_path / "t")
    assert sorted(read(current)) == LIVE


def test_an_iceberg_table_with_swapped_names_is_refused(iceberg, read, tmp_path):
    for old, new in (("lon", "spare"), ("lat", "lon"), ("spare", "lat")):
        iceberg.update_schema().rename_column(old, new).commit()
    with pytest.raises(GeodpError, match="renamed"):
        read(tmp_path / "t")


def test_an_iceberg_table_with_delete_files_is_refused(iceberg, read, tmp_path):
    from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
    from pyiceberg.typedef import Record

    deletes = DataFile.from_args(
        content=DataFileContent.POSITION_DELETES,
        file_path=f"{iceberg.location()}/data/deletes.parquet",
        file_format=FileFormat.PARQUET,
        partition=Record(),
        record_count=1,
        file_size_in_bytes=1,
    )
    deletes.spec_id = 0
    with iceberg.transaction() as change, change.update_snapshot().fast_append() as append:
        append.append_data_file(deletes)
    with pytest.raises(GeodpError, match="delete files"):
        read(tmp_path / "t")


def test_without_pyiceberg_the_remedy_is_to_install_it(iceberg, read, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyiceberg.serializers", None)
    with pytest.raises(GeodpError, match="pip install pyiceberg"):
        read(tmp_path / "t")


@pytest.fixture
def stream(tmp_path):
    """Batches 0 to 2, of which 1 was tried twice, written elsewhere and copied here."""
    (log := tmp_path / "out/_spark_metadata").mkdir(parents=True)
    (folder := tmp_path / "out/day=a b").mkdir()
    for name, row in {"a": 0, "b": 1, "failed": 1, "c": 2}.items():
        pq.write_table(ROWS[row : row + 1], folder / f"part-00000-{name}.c000.parquet")
    for batch, names in {"1.compact": "ab", "2": "c", ".3.tmp": ["failed"]}.items():
        urls = [f"hdfs://old/x/day=a%20b/part-00000-{name}.c000.parquet" for name in names]
        entries = [json.dumps({"path": url, "isDir": False, "action": "add"}) for url in urls]
        (log / batch).write_text("\n".join(["v1", *entries]))
    return tmp_path / "out"


def test_a_stream_gives_its_committed_batches(stream, placed, read):
    root = placed(stream)
    for way in (root, f"{root}/day=a b", f"{root}/*/*.parquet"):
        assert sorted(read(way)) == [(1, 1), (2, 2), (3, 3)]


@pytest.mark.parametrize(
    ("lost", "cause"),
    [("_spark_metadata/1.compact", "lacks some"), ("day=a b/part-00000-a.c000.parquet", "missing")],
)
def test_a_stream_with_a_piece_missing_is_refused(lost, cause, stream, read):
    (stream / lost).unlink()
    with pytest.raises(GeodpError, match=cause):
        read(stream)
