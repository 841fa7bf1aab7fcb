import numpy as np
import pytest

from geodp.linear.workloads import sample_boxes
from geodp.mechanisms.dense import box_sums
from tests.tables import hill, rms


def test_mwem_learns_the_workload_round_by_round(error_of):
    table, boxes = hill(32, 50), sample_boxes(32, 200)
    options = {"measure": lambda errors: abs(box_sums(errors, boxes)).max(), "trials": 1}
    errors = [
        error_of(f"mwem(rounds={n})", table, workload=boxes * 1.0, **options) for n in (1, 40)
    ]
    assert errors[1] < errors[0] / 10


def test_mwem_beats_measuring_every_query_when_the_budget_is_small(error_of):
    table, boxes = hill(32, 50), sample_boxes(32, 500)
    options = {"measure": lambda errors: rms(box_sums(errors, boxes)), "workload": boxes * 1.0}
    direct = error_of("matrix(strategy='workload')", table, 0.02, **options)
    assert error_of("mwem", table, 0.02, **options) < direct / 2


def test_dual_query_makes_a_few_synthetic_points_that_answer_all_queries(map_of):
    table, boxes = hill(16, 1000), sample_boxes(16, 200)
    estimate = map_of("dual-query(rounds=60)", table, workload=boxes * 1.0)
    points = estimate / estimate.sum() * 60
    assert points == pytest.approx(np.rint(points))
    assert abs(box_sums(table.mean() - table, boxes)).max() > 0.3 * table.sum()
    assert abs(box_sums(estimate - table, boxes)).max() < 0.12 * table.sum()


def test_net_draws_databases_by_their_worst_error(map_of):
    # With one point, the candidates' worst errors are about N minus their cell's count.
    table = np.array([[20_004, 20_000], [0, 0]])
    picks = [map_of("net(points=1)", table, 0.5).argmax() for _ in range(300)]
    odds = np.exp(0.5 * 0.98 * 0.9 / 2 * 4)
    assert set(picks) == {0, 1}
    assert picks.count(0) / 300 == pytest.approx(odds / (1 + odds), abs=0.15)
    assert map_of("net(points=4)", [[3000, 0], [1000, 0]], 9) == pytest.approx(
        np.array([[3000, 0], [1000, 0]]), rel=0.01
    )
