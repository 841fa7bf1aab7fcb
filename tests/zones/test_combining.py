"""Tables, and maps with a value, that were built day by day."""

import numpy as np
import pandas as pd
import pytest

import geodp

DAYS = ["2024-03-02", "2024-03-01", "2024-03-03"]
FARES = {"value": "fare", "value_range": (0, 60), "time": "day", "timezone": "UTC"}


@pytest.fixture
def dated(trips):
    day = np.arange(len(trips)) % 3
    return trips.assign(day=np.array(DAYS)[day], fare=trips.fare.clip(upper=40) + 10 * day)


@pytest.mark.parametrize("budgets", [(1e6, 1e6, 1e6), (1e6, 1e7, 1e5)])
def test_daily_tables_become_slices_in_order(exact, dated, budgets, tmp_path):
    days = [
        exact(dated, slices=day, epsilon=e, **FARES) for day, e in zip(DAYS, budgets, strict=True)
    ]
    geodp.combine([geodp.combine(days[:2]), days[2]]).save(tmp_path / "all.geodp")
    together = geodp.open(tmp_path / "all.geodp")
    assert together.manifest.budget.epsilon == max(budgets)
    table, fares = together.table(), dated.groupby(["start", "day"]).fare
    assert list(zip(table.zone, table.slice, strict=True)) == fares.size().index.tolist()
    np.testing.assert_allclose(table["count"], fares.size(), atol=0.01)
    np.testing.assert_allclose(table["mean"], fares.mean(), atol=0.01)


def test_days_borrow_strength_from_each_other(exact, trips):
    days = pd.date_range("2024-03-01", periods=30).strftime("%F")
    rows = trips.assign(day=days[np.arange(len(trips)) % 30])
    built = [exact(rows, slices=day, time="day", timezone="UTC", epsilon=0.15) for day in days]
    truth = rows.groupby(["day", "start"]).size().unstack(fill_value=0).to_numpy()
    apart = np.array([release.table()["count"] for release in built])
    together = geodp.combine(built).table()["count"].to_numpy().reshape(12, 30).T
    assert np.mean((together - truth) ** 2) < np.mean((apart - truth) ** 2) / 2


def test_other_zones_are_refused(exact, dated, districts):
    first = exact(dated, slices=DAYS[0], **FARES)
    renamed = exact(dated, slices=DAYS[1], zones=districts, zone_id="name", **FARES)
    with pytest.raises(geodp.GeodpError, match="differ in --zones"):
        geodp.combine([first, renamed])


def test_combined_maps_keep_each_days_mean(seeded_build, dated):
    bounds = (-74.1, 40.6, -73.8, 40.9)
    options = {"x": "lon", "y": "lat", "bounds": bounds, "unit": "row", "epsilon": 5} | FARES
    together = geodp.combine([seeded_build(dated, slices=day, **options) for day in DAYS])
    for day, mean in dated.groupby("day").fare.mean().items():
        assert together.select(day).query(bounds)["mean"][0] == pytest.approx(mean, abs=0.3)
    assert together.query(bounds)["sum"][0] == pytest.approx(dated.fare.sum(), rel=0.02)
