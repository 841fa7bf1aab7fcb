"""Answers by slice come from a pruned map, and must be those of the whole one."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

from geodp.release.pruning import pruned_for

BOUNDS = (10.0, 50.0, 10.64, 50.64)
# These edges lie on lines of the lattice, and of the grid that the points are rounded to.
BOXES = np.array([[10.24, 50.28, 10.36, 50.4], [10.32, 50.16, 10.4, 50.32]])
KINDS = list("abcdefgh")


@pytest.fixture
def rounded(seeded_build, rng):
    lon, lat = (rng.normal(0.32, 0.06, (60_000, 2)) + BOUNDS[:2]).round(2).T
    points = pd.DataFrame({"lon": lon, "lat": lat, "kind": rng.choice(KINDS, len(lon))})
    options = {"slice_by": "kind", "slices": KINDS, "epsilon": 1, "unit": "row"}
    return seeded_build(points, bounds=BOUNDS, **options)


def test_edges_on_rounded_coordinates_keep_their_figures(rounded):
    whole = rounded.content
    assert whole.rounding.is_inexact
    small = pruned_for(whole, BOXES, len(KINDS))
    assert small.size < whole.size / 2
    found, wanted = (pd.DataFrame(each.select("c").figures(BOXES)) for each in (small, whole))
    pd.testing.assert_frame_equal(found, wanted, rtol=1e-5)


def test_a_query_by_slice_equals_each_selection(rounded):
    shapes = [shapely.box(*BOXES[0]), shapely.Point(10.3, 50.3).buffer(0.033)]
    layer = geopandas.GeoDataFrame(geometry=shapes, crs=4326)
    table = rounded.query(layer, by_slice=True)
    for kind, found in table.groupby("slice"):
        wanted, ends = rounded.select(kind).query(layer), ["count", "low", "high"]
        assert found[ends].to_numpy() == pytest.approx(wanted[ends].to_numpy(), rel=1e-5)


def test_many_regions_are_asked_of_the_whole_map(rounded):
    assert pruned_for(rounded.content, BOXES.repeat(2, axis=0), len(KINDS)) is rounded.content
