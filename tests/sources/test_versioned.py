"""No way into a table's folder reads a stale file."""

import json
import sys
import zipfile

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from geodp.domain.errors import GeodpError

ROWS = pa.table({"lon": [1, 2, 3], "lat": [1, 2, 3], "day": ["a b%", "a b%", "c"]})
WAYS = ["lake/t", "lake", "lake/t/*", "lake/**/*.parquet", "lake/**", "lake/t/day=*/*.parquet"]


@pytest.fixture
def delta(tmp_path):
    deltalake = pytest.importorskip("deltalake")
    for _ in range(2):
        deltalake.write_deltalake(tmp_path / "lake/t", ROWS, partition_by=["day"], mode="overwrite")
    table = deltalake.DeltaTable(tmp_path / "lake/t")
    table.delete("lon = 2")
    table.create_checkpoint()
    return tmp_path / "lake/t"


def commit(table, *actions):
    lines = "\n".join(map(json.dumps, actions))
    (table / f"_delta_log/{3:020}.json").write_text(lines)


def test_a_delta_table_gives_its_live_rows(delta, read, tmp_path):
    for way in WAYS:
        assert sorted(read(tmp_path / way, user="day")) == [(1, 1, "a b%"), (3, 3, "c")], way
    assert read(delta / "day=c") == [(3, 3)]
    assert sorted(read(list(delta.glob("day=*/*.parquet")))) == [(1, 1), (3, 3)]


def test_a_stale_file_is_refused_even_through_a_link(delta, read, tmp_path):
    outcomes = []
    for number, file in enumerate(delta.glob("day=c/*.parquet")):
        (link := tmp_path / f"{number}.parquet").symlink_to(file)
        for path in (file, link):
            try:
                outcomes.append(read(path) == [(3, 3)])
            except GeodpError as error:
                outcomes.append("no live data" in str(error) and "stale")
    assert sorted(outcomes, key=str) == [True, True, "stale", "stale"]


def test_a_delta_table_with_deletion_vectors_is_refused(delta, read):
    pq.write_table(pa.table({"lon": range(40), "lat": range(40)}), file := delta / "v.parquet")
    # An inline vector: the magic number, then a 64-bit Roaring bitmap that holds row 0, in Z85.
    vector = {"storageType": "i", "sizeInBytes": 34, "cardinality": 1}
    vector["pathOrInlineDv"] = "^Bg9^0rr910000000000iXQKl0rr91000005c8Xg00000"
    features = {"readerFeatures": ["deletionVectors"], "writerFeatures": ["deletionVectors"]}
    added = {"path": file.name, "size": file.stat().st_size, "partitionValues": {"day": "c"}}
    added |= {"modificationTime": 0, "dataChange": True, "stats": '{"numRecords": 40}'}
    commit(
        delta,
        {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}},
        {"add": added | {"deletionVector": vector}},
    )
    with pytest.raises(GeodpError, match="deletion vectors"):
        read(delta)


def test_a_delta_table_that_lacks_a_file_is_refused(delta, read):
    for file in delta.glob("day=c/*"):
        file.unlink()
    with pytest.raises(GeodpError, match="missing"):
        read(delta)


def test_without_deltalake_the_remedy_is_to_install_it(delta, read, monkeypatch):
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(GeodpError, match="pip install deltalake"):
        read(delta / "day=c")


@pytest.mark.parametrize("way", [*WAYS, "lake/t/day=1", "lake/t/day=1/a.parquet"])
@pytest.mark.parametrize(
    "log", [".hoodie/hoodie.properties", "metadata/00001-1a2b.metadata.json", "_delta_log/0.json"]
)
@pytest.mark.parametrize("scheme", ["file://", "memory://"])
def test_a_table_whose_live_rows_cannot_be_told_is_refused(scheme, log, way, read, tmp_path):
    for name in (log, "day=1/a.parquet"):
        with fsspec.open(f"{scheme}{tmp_path}/lake/t/{name}", "wb") as stream:
            pq.write_table(ROWS, stream)
    with pytest.raises(GeodpError, match=r"deleted rows.*(Export|pip install)"):
        read(f"{scheme}{tmp_path}/{way}")


def test_a_packed_table_is_refused(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t/_delta_log/0.json", "{}")
        archive.writestr("t/a.parquet", "")
    with pytest.raises(GeodpError, match="deleted rows"):
        read(tmp_path / "t.zip")


def test_what_spark_has_not_committed_is_never_read(read, saved, tmp_path):
    saved("lon,lat\n1,2\n", "out/part-0.csv")
    attempt = saved("lon,lat\n1,2\n", "out/_temporary/0/task/part-0.csv")
    for way in ("out", "out/*", "**", "**/*.csv"):
        assert read(tmp_path / way) == [(1, 2)]
    for path in (attempt, attempt.parent, tmp_path / "out/_temporary", tmp_path / "*/*/*/*/*.csv"):
        with pytest.raises(GeodpError, match="not finished"):
            read(path)
