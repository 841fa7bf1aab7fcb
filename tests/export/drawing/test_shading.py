import numpy as np
import pytest

from geodp.export.drawing.surface import Surface


def shades(release, side):
    west, south, east, north = release.lattice.bounds
    edges = np.linspace(west, east, side + 1), np.linspace(south, north, side + 1)
    return Surface(release.content).shades.raster(*edges)


def test_noise_alone_draws_nothing(gridded, rng):
    assert not shades(gridded(rng.laplace(size=(256, 256))), 256).any()


def test_a_town_is_drawn_as_it_is_and_the_sea_round_it_is_not(gridded, rng):
    counts = rng.laplace(size=(256, 256))
    counts[70:90, 70:90] += 100
    drawn = shades(gridded(counts), 256)
    assert drawn[70:90, 70:90] == pytest.approx(counts[70:90, 70:90])
    drawn[70:90, 70:90] = 0
    assert np.count_nonzero(drawn) < 20


def test_people_too_thin_for_any_one_cell_are_drawn_smoothly(gridded, rng):
    counts = rng.laplace(size=(256, 256))
    counts[:128, :64] += 0.4
    drawn = shades(gridded(counts), 256)
    assert drawn[:128, :64].mean() == pytest.approx(0.4, rel=0.2)
    assert drawn[:128, :64].std() < counts.std() / 4
    assert drawn.sum() - drawn[:128, :64].sum() < 0.02 * drawn.sum()


def test_a_cell_that_the_mechanism_emptied_stays_blank(gridded):
    counts = np.full((4, 4), 5.0)
    counts[1, 2] = 0
    assert (shades(gridded(counts), 4) > 0).tolist() == (counts > 0).tolist()


def test_autos_town_is_drawn_and_its_leftovers_far_away_are_not(seeded_build, rng):
    options = {"bounds": (0, 0, 1, 1), "epsilon": 1, "unit": "row"}
    town = seeded_build(rng.uniform(0.1, 0.2, (5000, 2)), **options)
    drawn = shades(town, 4)
    assert drawn[0, 0] == pytest.approx(5000, rel=0.05)
    assert drawn[2:, 2:].sum() < 1
    assert not shades(seeded_build(np.array([[0.5, 0.5]]), **options), 4).any()
