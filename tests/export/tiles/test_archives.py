import gzip
import json
import sqlite3
from collections import Counter
from contextlib import closing

import mapbox_vector_tile
import numpy as np
import pyogrio
import pytest
from pmtiles.reader import MemorySource, Reader, all_tiles

from geodp import GeodpError
from geodp.export.tiles.pyramid import choose_zoom
from geodp.export.tiles.tiler import Tiler


def zoom_totals(tiles):
    totals = Counter()
    for (z, _, _), tile in tiles:
        for layer in mapbox_vector_tile.decode(gzip.decompress(tile)).values():
            totals[z] += sum(feature["properties"]["count"] for feature in layer["features"])
    return totals


@pytest.mark.parametrize("slices", [(), ("a", "b", "c")])
def test_pmtiles_hold_the_total_at_every_zoom(uneven, tmp_path, slices):
    release = uneven(slices=slices)
    release.export(tmp_path / "a.pmtiles", max_zoom=11)
    source = MemorySource((tmp_path / "a.pmtiles").read_bytes())
    assert zoom_totals(all_tiles(source)) == pytest.approx(dict.fromkeys(range(12), release.total))
    header, metadata = Reader(source).header(), Reader(source).metadata()
    assert (header["max_zoom"], header["clustered"], header["min_lon_e7"]) == (11, True, -743e6)
    assert metadata["vector_layers"][0]["id"] == "counts"
    assert "ε = 1" in metadata["description"]


@pytest.mark.parametrize("name", ["a.mbtiles", "a.pmtiles"])
def test_gdal_finds_the_cells_in_their_place(gridded, tmp_path, name):
    release = gridded([[0, 0], [70, 0]])
    release.export(tmp_path / name)
    frame = pyogrio.read_dataframe(tmp_path / name, layer="counts").to_crs(4326)
    assert frame["count"].sum() == pytest.approx(70)
    assert frame.total_bounds == pytest.approx([-74.3, 40.7, -73.975, 40.95], abs=1e-3)


def test_raster_mbtiles_hold_png(uneven, tmp_path):
    uneven().export(tmp_path / "a.mbtiles", raster=True, max_zoom=9)
    with closing(sqlite3.connect(tmp_path / "a.mbtiles")) as database:
        metadata = dict(database.execute("SELECT * FROM metadata"))
        tiles = database.execute("SELECT * FROM tiles WHERE zoom_level = 1").fetchall()
    assert (metadata["format"], metadata["maxzoom"]) == ("png", "9")
    assert [(x, row, data[1:4]) for _, x, row, data in tiles] == [(0, 1, b"PNG")]
    assert all(len(entry) == 2 for entry in json.loads(metadata["legend"]))


def test_the_default_zoom_is_as_deep_as_the_occupied_ground_allows(gridded):
    counts = np.zeros((64, 64))
    counts[30, 30] = 1e6
    zooms = []
    for sea in (0, 1e-3):
        tiler = Tiler(gridded(counts + sea, "world").content)
        tiler.max_zoom = 18
        zooms.append(choose_zoom(tiler, None, raster=False))
    assert zooms == [7 + 6, 7]  # 128 by 128 tiles, over one cell or over all.


def test_a_zoom_too_deep_is_refused_with_the_limit(uneven, tmp_path):
    with pytest.raises(GeodpError, match=r"limit is 250,000\. Use 8 or less"):
        uneven("world").export(tmp_path / "a.pmtiles", max_zoom=16)
    assert not list(tmp_path.iterdir())
