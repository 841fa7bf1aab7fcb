import numpy as np
import pytest

import geodp
from geodp.sample import city_trips

OPTIONS = {"bounds": "private", "epsilon": 1, "mechanism": "uniform-grid"}


@pytest.mark.parametrize("unit", [{"unit": "row"}, {"user": "person", "max_points": 2}], ids=str)
def test_a_city_gets_bounds_close_around_it(unit, seeded_build):
    trips = city_trips(30_000)
    release = seeded_build(trips, **OPTIONS, **unit)
    west, south, east, north = release.lattice.bounds
    assert trips.lon.between(west, east).all()
    assert trips.lat.between(south, north).all()
    assert east - west < 2.5
    assert release.manifest.stages["bounds"] == 0.1
    assert sum(release.manifest.stages.values()) == pytest.approx(1)


def test_an_outlier_does_not_widen_them(seeded_build, rng):
    points = np.r_[rng.normal((10, 50), 0.02, (5000, 2)), [[120, -30]] * 3]
    assert seeded_build(points, unit="row", **OPTIONS).lattice.bounds.east < 12


def test_they_cross_the_antimeridian(seeded_build, rng):
    points = rng.normal((180, -17), 0.1, (20_000, 2))
    points[:, 0] = (points[:, 0] + 180) % 360 - 180
    release = seeded_build(points, unit="row", **OPTIONS)
    assert release.lattice.bounds.west > 178
    assert release.lattice.bounds.east < -178
    assert release.total == pytest.approx(20_000, rel=0.02)


def test_they_are_in_the_releases_crs(seeded_build, rng):
    points = rng.normal((530_000, 180_000), 3000, (20_000, 2))
    release = seeded_build(points, unit="row", crs="EPSG:27700", **OPTIONS)
    assert 400_000 < release.lattice.bounds.west < 520_000
    assert release.total == pytest.approx(20_000, rel=0.02)


def test_too_few_points_is_an_error_that_costs_a_tenth(seeded_build):
    with pytest.raises(geodp.MisreadError, match=r"Declare --bounds.*10%"):
        seeded_build(np.ones((5, 2)), unit="row", **OPTIONS)
