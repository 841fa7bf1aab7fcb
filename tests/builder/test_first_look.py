import numpy as np
import pytest

import geodp
from geodp.accounting.ledger import Ledger
from geodp.builder.first_look import first_look
from geodp.domain.budget import WHOLE
from geodp.domain.unit import Unit
from geodp.sample import BOUNDS, city_trips
from geodp.trusted.noise import Noise

ROW = Unit(kind="row")


class Units:
    def __init__(self, kept=0, unusable=0, outside=0, swapped=0, ambiguous=0):
        self.fates = lambda undated: np.array([kept, unusable, outside, swapped, ambiguous])


@pytest.mark.parametrize("budget", [{"epsilon": 1}, {"mu": 0.3}], ids=str)
@pytest.mark.parametrize(
    ("units", "cause"),
    [
        (Units(swapped=500), "exchanged"),
        (Units(swapped=50_000, kept=9_000), "exchanged"),
        (Units(outside=1000), "outside the bounds, the region"),
        (Units(unusable=10**7, kept=20_000), "no usable"),
        (Units(ambiguous=1500, kept=20_000), "--date-order"),
    ],
)
def test_misreads_are_stopped_and_named(units, cause, budget, curator_of):
    for _ in range(50):
        curator = curator_of(units, unit="row", **budget)
        with pytest.raises(geodp.MisreadError, match=cause):
            first_look(curator, ROW)
        assert curator.remaining >= 0.85 * WHOLE


@pytest.mark.parametrize(
    ("units", "least_left"),
    [
        (Units(), 0.85),
        (Units(kept=3), 0.85),
        (Units(kept=5000, ambiguous=1), 0.85),
        (Units(kept=400, outside=7000), 0.85),
        (Units(kept=5000, outside=10**8), 0.99),
        (Units(kept=5000, unusable=5000, swapped=100), 0.99),
    ],
)
def test_honest_files_go_on(units, least_left, curator_of):
    left = []
    for _ in range(200):
        curator = curator_of(units, unit="row", epsilon=1)
        first_look(curator, ROW)
        left.append(curator.remaining)
    assert min(left) >= 0.85 * WHOLE
    assert np.quantile(left, 0.05) >= least_left * WHOLE


@pytest.mark.parametrize("budget", [{"epsilon": 0.1}, {"epsilon": 300}, {"mu": 2}], ids=str)
def test_a_clean_file_is_stopped_under_once_in_a_million(budget, curator_of):
    """Finds by bisection the least noise that stops each look, and adds up its chances."""
    from scipy import stats

    class Pushed(Noise):
        def __init__(self, look, push):
            self.look, self.push, self.scales = look, push, []

        def laplace(self, exact, scale):
            self.scales.append(float(scale))
            return exact + np.array([0, 0, 0, self.push * (len(self.scales) == self.look), 0])

        gaussian = laplace

    chance = 0
    for look in (1, 2, 3):
        low, high = 0, 10**8
        while high - low > 1:
            noise = Pushed(look, middle := (low + high) // 2)
            try:
                first_look(curator_of(Units(), noise, unit="row", **budget), ROW)
                low = middle
            except geodp.MisreadError:
                high = middle
        scale = noise.scales[look - 1]
        law = stats.norm(-0.5, scale) if "mu" in budget else stats.dlaplace(1 / scale)
        chance += 4 * law.sf(low)
    assert chance < 1e-6


def test_a_misread_is_charged_for_the_first_stage_alone():
    swapped = city_trips(50_000)[["lat", "lon"]].to_numpy()
    with pytest.raises(geodp.MisreadError, match="cost 1% of the budget"):
        geodp.privatize(swapped, bounds=BOUNDS, epsilon=2, unit="row", dataset="trips")
    assert "ε = 0.02 " in str(Ledger().accounts("trips")[0])


def test_python_users_are_warned_of_many_unusable_rows():
    trips = city_trips(40_000)
    trips.loc[::2, "lon"] = np.nan
    with pytest.warns(UserWarning, match="no usable coordinates"):
        geodp.privatize(trips, bounds=BOUNDS, epsilon=1, unit="row", mechanism="identity")


def test_a_blank_id_column_is_warned_of():
    trips = city_trips(2000).assign(person="")
    with pytest.warns(UserWarning, match="Rows with no id are not counted"):
        geodp.privatize(trips, bounds=BOUNDS, epsilon=1, user="person")


@pytest.mark.parametrize("terminal", [True, False])
def test_rows_with_no_id_stop_nothing_and_show_on_a_terminal_alone(
    terminal, seeded_build, capsys, monkeypatch
):
    trips = city_trips(560).assign(person=[*map(str, range(60)), *[""] * 500])
    monkeypatch.setattr("sys.stderr.isatty", lambda: terminal)
    seeded_build(trips, bounds=BOUNDS, epsilon=1, user="person", depth=2)
    assert ("500 rows have no id" in capsys.readouterr().err) == terminal


def test_one_person_whose_rows_lack_an_id_does_not_show(seeded_build):
    trips = city_trips(20_000).astype({"person": str})
    trips.loc[:5000, "person"] = "NaN"
    release = seeded_build(trips, bounds=BOUNDS, epsilon=1, user="person", depth=2)
    assert release.manifest.fates["unusable"] < 3 * release.manifest.fates_margin


@pytest.mark.parametrize("row", ["Smith, John,t{},7,-74,40.7", "t{},7,-74.{},40.7"])
def test_one_person_whose_rows_are_shifted_does_not_show(row, seeded_build, tmp_path):
    crowd = [f"a,t,{person},-74,40.7" for person in range(10, 3000)]
    theirs = [row.format(number, number) for number in range(5000)]
    (path := tmp_path / "trips.csv").write_text(
        "\n".join(["note,time,id,lon,lat", *crowd, *theirs])
    )
    release = seeded_build(path, bounds=BOUNDS, epsilon=1, user="id", depth=2)
    assert release.manifest.fates["unusable"] < 3 * release.manifest.fates_margin
