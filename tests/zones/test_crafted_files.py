"""A table's file that someone changed is refused cleanly, or works."""

import datetime
import decimal
import struct

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import shapely

import geodp
from geodp.release import container
from geodp.release.foreign_bytes import check_wkb

IDS = pa.array(range(12))
BOXES = [shapely.box(n, 0, n + 1, 1).wkb for n in range(12)]
NESTED = struct.pack("<BII", 1, 7, 1) * 200_000 + struct.pack("<BII", 1, 7, 0)


def stream(columns, names=None, **options):
    table, sink = pa.table(columns, names), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table)
    return np.frombuffer(sink.getvalue(), np.uint8)


def outlines(first):
    return stream({"given": [first, *BOXES[1:]], "counted": pa.nulls(12, pa.binary())})


@pytest.fixture(scope="module")
def parts(trips, districts, tmp_path_factory):
    options = {"zones": districts, "zone_id": "code", "zone_column": "start", "unit": "row"}
    release = geodp.privatize(trips, epsilon=1, value="fare", value_range=(0, 40), **options)
    release.save(path := tmp_path_factory.mktemp("table") / "t.geodp")
    stored = container.Container(path)
    return stored.header, {
        name: stored.array(name, kind) for name, kind, _ in stored.header["arrays"]
    }


@pytest.fixture
def opened(parts, tmp_path):
    def open_with(name, value):
        header, arrays = parts
        if name in arrays:
            arrays = arrays | {name: value}
        else:
            header = header | {name: header[name] | value}
        container.write(tmp_path / "t.geodp", header, arrays, overwrite=True)
        return geodp.open(tmp_path / "t.geodp")

    return open_with


def test_sound_stand_ins_open(opened):
    assert opened("zones/attributes", stream({"code": IDS})).table()["zone"].tolist() == [
        *range(12)
    ]
    assert opened("zones/outlines", outlines(BOXES[0])).count(shapely.box(0, 0, 1, 1)) > 0


NULLS = pa.Array.from_buffers(pa.null(), 12 * 10**8, [None])
HUGE_LISTS = pa.ListArray.from_arrays(np.arange(13) * 10**8, NULLS)
CRAFTED = {
    "compressed": ("zones/attributes", stream({"code": IDS}, compression="zstd")),
    "a billion nulls": ("zones/attributes", stream({"code": IDS, "x": HUGE_LISTS})),
    "one id twice": ("zones/attributes", stream({"code": [1] * 12})),
    "a missing id": ("zones/attributes", stream({"code": [None, *range(11)]})),
    "lists as ids": ("zones/attributes", stream({"code": [[n] for n in range(12)]})),
    "one name twice": ("zones/attributes", stream([IDS] * 3, ["code", "x", "x"])),
    "too few zones": ("zones/attributes", stream({"code": [1]})),
    "no Arrow": ("zones/attributes", np.arange(99, dtype=np.uint8)),
    "nested collections": ("zones/outlines", outlines(NESTED)),
    "a point": ("zones/outlines", outlines(shapely.Point(0, 0).wkb)),
    "no shape": ("zones/outlines", outlines(None)),
    "a vast zone": ("zones/outlines", outlines(shapely.box(0, 0, 1e300, 1e300).wkb)),
    "a short ring": ("zones/outlines", outlines(BOXES[0][:-8])),
    "another id column": ("zones", {"id": "absent"}),
    "an unknown CRS": ("zones", {"crs": "EPSG:1"}),
    "negative counts": ("table/counts", -np.ones((1, 12))),
    "vast counts": ("table/counts", np.full((1, 12), 1e308)),
    "a mean beyond the range": ("table/positions", np.full((1, 12), 2.0)),
    "one part": ("table/parts", np.ones((1, 1, 12), int)),
    "vast noise": ("table", {"variance": 1e308}),
    "no noise": ("table", {"variance": 0}),
    "flows": ("manifest", {"flows": True}),
    "a million zones": ("manifest", {"zones": 10**6}),
    "a vast range": ("manifest", {"value_range": [-1e308, 1e308]}),
}


@pytest.mark.parametrize("name", CRAFTED)
def test_crafted_files_are_refused(opened, name):
    with pytest.raises(geodp.GeodpError, match="not a valid release"):
        opened(*CRAFTED[name])


@pytest.mark.parametrize("name", ["zones/attributes", "zones/outlines"])
def test_changed_bytes_are_refused_or_harmless(opened, parts, rng, name):
    refused = 0
    for _ in range(60):
        changed = parts[1][name].copy()
        changed[rng.integers(len(changed), size=2)] = rng.integers(256, size=2)
        try:
            release = opened(name, changed)
        except geodp.GeodpError:
            refused += 1
        else:
            assert len(release.table()) == len(release.to_geodataframe()) == 12
    assert refused


@pytest.mark.parametrize(
    "text",
    [
        "POINT EMPTY",
        "MULTIPOINT Z (1 2 3, 4 5 6)",
        "GEOMETRYCOLLECTION (LINESTRING (0 0, 1 1), POLYGON EMPTY, POINT (1 1))",
        "MULTIPOLYGON (((0 0, 9 0, 9 9, 0 0), (5 1, 6 1, 6 2, 5 1)))",
    ],
)
def test_the_check_of_wkb_reads_as_far_as_geos_writes(text):
    content = shapely.to_wkb(shapely.from_wkt(text), byte_order=1)
    assert check_wkb(content) == len(content)


def test_attributes_of_any_type_are_saved(exact, districts, tmp_path):
    kept = {
        "day": datetime.date(2024, 3, 1),
        "time": pd.Timestamp("2024-03-01", tz="Europe/Oslo"),
        "price": decimal.Decimal("1.10"),
        "kind": pd.Categorical(["a", "b"] * 6),
        "bytes": b"\xff",
        "flag": True,
    }
    odd = {"nothing": None, "lists": [[]] * 12, "mixed": [1, "a"] * 6, "tags": [["a", "b"]] * 12}
    zones = districts.assign(**kept, **odd)
    exact(zones=zones, zone_id="code").save(tmp_path / "t.geodp")
    layer = geodp.open(tmp_path / "t.geodp").to_geodataframe()
    pd.testing.assert_frame_equal(layer[list(kept)], zones[list(kept)])
    assert layer["nothing"].isna().all()
    assert [layer["lists"][0], layer["mixed"][0], *layer["tags"][0]] == ["[]", "1", "a", "b"]
