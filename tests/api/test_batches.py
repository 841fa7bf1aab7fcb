import pandas as pd

from geodp.sample import BOUNDS, city_trips


def test_polygons_get_the_same_answers_in_batches(seeded_build, monkeypatch):
    release = seeded_build(city_trips(3000), bounds=BOUNDS, epsilon=1, unit="row")
    whole = release.query("h3:6")
    monkeypatch.setattr("geodp.api.figures._BATCH", 7)
    pd.testing.assert_frame_equal(release.query("h3:6"), whole)
