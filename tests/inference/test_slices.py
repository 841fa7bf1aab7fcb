"""Slices that share a map, and sums of those that do not, against exact counts."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import geodp
from geodp.inference.slices import shares
from geodp.mechanisms import CLASS_NAMES
from geodp.mechanisms.auto import Auto
from geodp.release.slice_sums import correlations
from geodp.sample import BOUNDS, city_trips
from tests.reestimation import reestimate


@dataclass(frozen=True, kw_only=True)
class Apart(Auto):
    def measures_together(self, slices):
        return False


class City:
    def __init__(self, rows):
        self.trips, self.rng = city_trips(rows, rows // 3), np.random.default_rng(1)
        xy = self.trips[["lon", "lat"]].to_numpy()
        centres = self.rng.choice(xy, 300)
        halves = np.exp(self.rng.uniform(np.log(0.002), np.log(0.06), (300, 2)))
        self.boxes = np.c_[centres - halves, centres + halves]
        self.inside = (np.abs(xy - centres[:, None]) < halves[:, None]).all(axis=2)

    def rhythm(self, slices):
        """Slices of which the first half is busier in some streets, and the second in others."""
        odds = 0.5 + 0.2 * np.sin(self.trips.lon * 150) * np.sin(self.trips.lat * 90)
        late = self.rng.random(len(odds)) < odds.to_numpy()
        return self.rng.integers(slices // 2, size=len(late)) + late * (slices // 2)

    def kinds(self, slices):
        """Slices that each have blocks of their own."""
        return ((self.trips.lon // 0.02 + 3 * (self.trips.lat // 0.02)) % slices).to_numpy(int)

    def judged(self, release, labels, chosen):
        """A selection's error, weighted so that large boxes do not drown it, and its coverage."""
        truth = self.inside[:, np.isin(labels, chosen)].sum(axis=1)
        count, low, high = release.select([release.slices[i] for i in chosen]).estimate(self.boxes)
        error = np.sqrt(np.mean((count - truth) ** 2 / (truth + 10)))
        return error, np.mean((low <= truth) & (truth <= high))


@pytest.fixture(scope="module")
def city():
    return City(60_000)


@pytest.fixture
def built(city, seeded_build):
    def run(labels, **options):
        slicing = {"slice_by": "kind", "slices": list(range(labels.max() + 1))}
        unit = {} if "user" in options else {"unit": "row"}
        budget = {} if "mu" in options else {"epsilon": 1}
        rows = city.trips.assign(kind=labels)
        return seeded_build(rows, bounds=BOUNDS, **slicing | unit | budget | options)

    return run


@pytest.mark.parametrize("whom", [{}, {"user": "person"}])
def test_one_map_for_all_slices_beats_one_for_each(city, built, whom):
    labels = city.rhythm(24)
    together, apart = built(labels, **whom), built(labels, mechanism=Apart(), **whom)
    for chosen, gain in ([3], 1), (range(6), 1.1), (range(24), 1.5):
        error, coverage = city.judged(together, labels, chosen)
        assert error * gain < city.judged(apart, labels, chosen)[0]
        assert coverage >= 0.9


@pytest.mark.parametrize("budget", [{"epsilon": 3}, {"epsilon": 0.1}, {"mu": 1}])
def test_intervals_hold_for_any_selection_of_the_most_slices(city, built, budget):
    labels = city.rhythm(1024)
    release = built(labels, **budget)
    for chosen in [7], range(40), range(512), range(0, 1024, 2), range(1, 1024), range(1024):
        assert city.judged(release, labels, chosen)[1] >= 0.9, chosen


def test_slices_add_up_and_keep_their_totals_where_most_are_absent(city, built):
    labels = city.kinds(20)
    release = built(labels, epsilon=4)
    each = [release.select(label) for label in release.slices]
    added = sum(one.count(city.boxes) for one in each)
    assert added == pytest.approx(release.count(city.boxes), rel=1e-5)
    assert [one.total for one in each] == pytest.approx(np.bincount(labels), abs=120)
    assert city.judged(release, labels, range(3))[1] >= 0.9


def test_the_network_improves_on_the_linear_fit(city, built, monkeypatch):
    labels = city.rhythm(24)
    corrected = built(labels)
    monkeypatch.setattr(shares, "correct", lambda fit, rects: None)
    linear = geodp.Release(reestimate(corrected.content))
    for chosen in range(12), range(12, 20):
        assert city.judged(corrected, labels, chosen)[0] < city.judged(linear, labels, chosen)[0]


@pytest.mark.parametrize("budget", [{"epsilon": 2}, {"mu": 1}])
def test_a_few_slices_are_measured_apart_only_if_their_maps_differ(city, built, budget):
    alike, unlike = built(city.rhythm(4), **budget), built(labels := city.kinds(4), **budget)
    assert (len(alike.content.estimates), len(unlike.content.estimates)) == (1, 4)
    assert 0 < unlike.manifest.stages["slice comparison"] <= 0.03
    assert sum(unlike.manifest.stages.values()) == pytest.approx(1)
    assert city.judged(unlike, labels, range(4))[1] >= 0.9


def test_small_slices_pay_for_no_comparison(city, built):
    assert "slice comparison" not in built(city.kinds(4), epsilon=0.1).manifest.stages


@pytest.mark.parametrize("mechanism", [*(n for n in CLASS_NAMES if n != "auto"), Apart()], ids=str)
def test_sums_of_slices_that_were_measured_apart_hold(city, built, mechanism):
    labels = city.rhythm(16)
    release = built(labels, mechanism=mechanism, epsilon=0.5, max_cells=16 * 256)
    assert city.judged(release, labels, range(16))[1] >= 0.9


def test_every_mechanism_that_drops_detail_is_known_by_its_name():
    trees = geodp.open(Path(__file__).parents[1] / "release" / "release-v1.geodp").content.estimates
    lossy = {name for name in CLASS_NAMES if correlations(trees, name)[0] == 1}
    assert {"dual-query", "noise-first", "structure-first", "mwem"} < lossy


def test_a_version_1_sum_allows_for_shared_bias():
    release = geodp.open(Path(__file__).parents[1] / "release" / "release-v1.geodp")
    west, south, east, north = release.manifest.lattice.bounds
    box = (west, south, 0.47 * west + 0.53 * east, 0.42 * south + 0.58 * north)
    answers = [release.select(label).estimate(box) for label in release.slices]
    count, low, _ = release.estimate(box)
    assert count - low > 1.05 * np.linalg.norm([own - least for own, least, _ in answers])
