import numpy as np
import pyproj
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geodp import GeodpError
from geodp.domain.axes.lattice import Lattice
from geodp.domain.bounds import Bounds, parse_bounds
from geodp.geometry.zorder import z_cell, z_key


@pytest.mark.parametrize(
    ("bounds", "crs"),
    [
        ((-74.3, 40.45, -73.65, 40.95), "EPSG:4326"),
        ((177, -19, -179, -16), "EPSG:4326"),
        ((500_000, 150_000, 560_000, 200_000), "EPSG:27700"),
        ((1_100_000, 1_810_000, 1_210_000, 1_960_000), "EPSG:3435"),
    ],
)
def test_default_cells_are_about_a_metre(bounds, crs):
    lattice = Lattice.covering(Bounds(*bounds), crs)
    middle = lattice.side // 2
    x0, y0, x1, y1 = lattice.to_map(np.array([middle, middle, middle + 1, middle + 1]))
    lon, lat = pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform(
        [x1, x0, x0], [y0, y0, y1]
    )
    sides = pyproj.Geod(ellps="WGS84").line_lengths(lon, lat)
    assert lattice.cell_metres == pytest.approx(sides, rel=0.01)
    assert 0.7 < max(sides) < 1.42


@pytest.mark.parametrize(
    ("bounds", "crs", "cause"),
    [
        ((0, 1, 1, 1), "EPSG:4326", "no area"),
        ((0, 2, 1, 1), "EPSG:4326", "no area"),
        ((180, 0, -180, 1), "EPSG:4326", "no area"),
        ((5, 0, 1, 1), "EPSG:3857", "no area"),
        ((37, -123, 38, -122), "EPSG:4326", "longitude first"),
        ((500_000, 150_000, 560_000, 200_000), "EPSG:4326", "--crs"),
    ],
)
def test_bad_bounds_are_explained(bounds, crs, cause):
    with pytest.raises(GeodpError, match=cause):
        Lattice.covering(Bounds(*bounds), crs)


@pytest.mark.parametrize("text", ["-1 2 3 4", "-1,2,3,4", "[-1, 2, 3, 4]", "−1; 2; 3; 4e0"])
def test_bounds_as_people_paste_them(text):
    assert parse_bounds(text) == (-1, 2, 3, 4)


@given(st.integers(0, 2**26 - 1), st.integers(0, 2**26 - 1))
def test_z_keys_interleave_bits(column, row):
    bits = "".join(y + x for x, y in zip(f"{column:026b}", f"{row:026b}", strict=True))
    assert z_key(column, row) == int(bits, 2)
    assert z_cell(int(bits, 2)) == (column, row)
