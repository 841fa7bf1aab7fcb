"""Tables and values pass the replay audit, and it catches the faults that only they can have."""

from fractions import Fraction

import numpy as np
import pytest

from geodp.domain.manifest import FATES
from geodp.evaluate.audit import TABLES, table_audit
from geodp.trusted import scan, table
from geodp.trusted.accountant import Accountant
from geodp.trusted.calibration import Calibration
from geodp.trusted.people import PersonGroup
from geodp.trusted.table import BoundedTable, TableWriter

JOBS = [
    ("zones", "counted", "laplace"),
    ("zone-ids", "person-day", "gaussian"),
    ("hexagons", "person", "laplace"),
    ("nearest", "row", "gaussian"),
    ("flows", "replace-one", "laplace"),
    ("people", "chosen-limit", "gaussian"),
    ("values", "chosen-limit", "laplace"),
    ("map-values", "row", "laplace"),
]


def caught(symptom, *job):
    return any(symptom in fault for fault in table_audit(*job, exports=()).faults)


@pytest.mark.parametrize("job", JOBS, ids="-".join)
def test_no_table_tells_its_worst_neighbours_apart(job):
    assert {kind for kind, *_ in JOBS} == TABLES.keys()
    result = table_audit(*job)
    assert result.faults == ()
    assert result.loss > 0.9  # Less would leave room for a fault to hide.


def test_a_trip_also_counted_the_other_way_round(plant):
    def both_ways(add, writer, keys, *rest):
        add(writer, keys, *rest)
        add(writer, keys - keys % 9 + keys % 3 * 3 + keys % 9 // 3, *rest)

    plant(TableWriter, "add_rows", both_ways)
    assert caught("privacy loss", "flows")


def test_values_that_are_not_clamped(monkeypatch):
    def unclamped(values, limits):
        positions = (np.nan_to_num(values).clip(-1e6, 1e6) - limits[0]) / np.ptp(limits)
        return np.rint(positions * table.ONE).astype(np.int64)

    monkeypatch.setattr(scan, "fixed_point_values", unclamped)
    assert caught("the value '1e300': the privacy loss", "values")


def test_a_count_and_a_sum_that_each_get_the_whole_budget(plant):
    plant(BoundedTable, "_parts", lambda _, t, rows, high: np.array([rows * t.part_weight, high]))
    assert caught("the value '30': the privacy loss", "values")


def test_a_maps_values_that_cost_nothing(plant):
    plant(
        Accountant,
        "spend",
        lambda spend, own, stage, share: spend(own, stage, 1 if stage == "values" else share),
    )
    assert caught("privacy loss", "map-values")


def test_a_visitor_taken_to_be_in_one_zone(plant):
    plant(PersonGroup, "sizes", lambda sizes, *args: np.minimum(sizes(*args), 1))
    assert caught("in every entry, at both ends of the range: the privacy", "people", "person")


def test_gaussian_noise_sized_as_if_rows_never_shared_a_zone(plant):
    def root(_, bounded, gaussian):
        return Fraction(bounded._bound.limit**0.5) * bounded.row_weight

    plant(BoundedTable, "sensitivity", root)
    assert caught("again and again: the privacy loss", "zones", "person", "gaussian")


def test_noise_on_the_flows_that_occur_only(plant):
    def sparse(add_noise, calibration, noise, exact, *rest):
        noisy = add_noise(calibration, noise, exact, *rest)
        return noisy if len(exact) == len(FATES) else np.where(exact > 0, noisy, 0)

    plant(Calibration, "add_noise", sparse)
    assert caught("the release differs", "flows")


def test_a_warning_of_how_many_ids_name_no_zone(plant):
    def chatty(row_codes, rows, *rest):
        print(str(rows.to_zone.to_pylist()).count("elsewhere"), "unknown ids")
        return row_codes(rows, *rest)

    plant(scan, "row_codes", chatty)
    assert caught("a trip that ends in no zone: the log differs", "zone-ids")
