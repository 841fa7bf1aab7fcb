import numpy as np
import pandas as pd
import pytest

from geodp.mechanisms.auto import query_level

UNIT = {"bounds": (0, 0, 1, 1), "crs": "EPSG:3857", "unit": "row", "depth": 16}


@pytest.fixture(scope="module")
def town():
    """Districts of many sizes, some venues, and a thin countryside."""
    rng = np.random.default_rng(1)
    centres, spreads = rng.normal(0.5, 0.13, (80, 2)), 0.08 * rng.random((80, 1)) ** 3
    district = rng.choice(80, 40_000, p=rng.dirichlet(np.ones(80)))
    points = centres[district] + spreads[district] * rng.standard_normal((40_000, 2))
    return np.r_[points.clip(0.001, 0.999), rng.random((1000, 2))]


def boxes_over(points, side):
    """Half over a point and half anywhere, with their true counts."""
    rng = np.random.default_rng(2)
    anchors = np.r_[rng.choice(points, 200), rng.random((200, 2))]
    corners = anchors - side * rng.random((400, 2))
    boxes = np.c_[corners, corners + side].clip(0, 1)
    x, y = points.T.copy()
    return boxes, np.array(
        [np.sum((x >= w) & (x < e) & (y >= s) & (y < n)) for w, s, e, n in boxes]
    )


def error(release, boxes, truth):
    return np.sqrt(np.mean((release.count(boxes) - truth) ** 2))


@pytest.mark.parametrize(
    ("budget", "rivals"),
    [({"epsilon": 0.3}, ["privtree", "adaptive-grid"]), ({"mu": 0.2}, ["adaptive-grid"])],
)
def test_it_beats_the_published_mechanisms(budget, rivals, town, seeded_build):
    auto = seeded_build(town, **UNIT, **budget)
    others = [seeded_build(town, mechanism=name, **UNIT, **budget) for name in rivals]
    gains = [
        min(error(other, *asked) for other in others) / error(auto, *asked)
        for asked in (boxes_over(town, side) for side in (0.01, 0.05, 0.3))
    ]
    assert min(gains) > 1
    assert np.mean(gains) > 1.5


@pytest.mark.parametrize("budget", [{"epsilon": 0.01}, {"epsilon": 1}, {"mu": 1}])
@pytest.mark.parametrize("size", [0, 50, 5000])
def test_counts_are_not_negative_and_sum_to_about_the_total(budget, size, town, seeded_build):
    release = seeded_build(town[:size], **UNIT, **budget)
    rects, counts = release.content.cells
    assert counts.min() >= 0
    assert np.prod(rects[:, 2:] - rects[:, :2], axis=1, dtype=int).sum() == 4**16
    assert counts.sum() == pytest.approx(size, abs=150 / budget.get("epsilon", 1))
    assert len(counts) < 300 + 4 * size


@pytest.mark.parametrize("budget", [{"epsilon": 1e4}, {"epsilon": 1e9}, {"mu": 1e4}])
def test_a_huge_budget_gives_the_truth(budget, town, seeded_build):
    points = town[-200:]
    release = seeded_build(points, **UNIT | {"depth": 22}, **budget)
    assert error(release, *boxes_over(points, 0.1)) < 0.01


@pytest.mark.parametrize("depth", [0, 1, 5, 26])
def test_a_billion_people_in_two_places(depth, seeded_build):
    crowds = pd.DataFrame({"x": [0.1, 0.8], "y": [0.3, 0.7], "n": [10**9, 10**6]})
    options = UNIT | {"depth": depth, "x": "x", "y": "y", "count_column": "n"}
    release = seeded_build(crowds, epsilon=1, **options)
    corner = np.floor(np.array([0.1, 0.3]) * 2**depth)
    cell = np.r_[corner, corner + 1] / 2**depth
    assert release.count(cell) == pytest.approx(10**9 + (depth == 0) * 10**6, abs=2000)
    assert len(release.content.cells[1]) < 50_000


@pytest.mark.parametrize("most", [1, 4, 5, 100, 3000])
def test_the_cap_on_cells_is_kept_and_used(most, town, seeded_build):
    cells = len(seeded_build(town, epsilon=20, max_cells=most, **UNIT).content.cells[1])
    assert most / 2 <= cells <= most


def test_a_tight_cap_still_follows_the_points(town, seeded_build):
    auto, grid = (
        seeded_build(town, epsilon=20, max_cells=4096, mechanism=name, **UNIT)
        for name in ("auto", "uniform-grid")
    )
    asked = boxes_over(town, 0.05)
    assert 3 * error(auto, *asked) < error(grid, *asked)


def test_a_thin_background_is_not_lost(town, seeded_build):
    truth = np.sum(town[:, 0] < 0.125)
    strips = [seeded_build(town, epsilon=0.3, **UNIT).count((0, 0, 0.125, 1)) for _ in range(12)]
    assert np.mean(strips) == pytest.approx(truth, rel=0.2)


@pytest.mark.parametrize("side", [0.005, 0.4])
def test_a_hint_lowers_the_error_of_what_it_names(side, town, seeded_build):
    boxes, truth = boxes_over(town, side)
    plain, hinted = (
        np.mean(
            [
                error(seeded_build(town, epsilon=0.3, workload=hint, **UNIT), boxes, truth)
                for _ in range(12)
            ]
        )
        for hint in (None, boxes)
    )
    assert hinted < plain


def test_a_workload_is_reduced_to_its_size():
    assert query_level(np.array([[0, 0, 8, 32], [5, 5, 21, 21]]), depth=10) == 6
    assert query_level(np.array([[0, 0, 2, 2], [0, 0, 900, 900]]), depth=10) is None
    assert query_level(None, depth=10) is None


@pytest.mark.parametrize(
    "mechanism", ["auto", "uniform-grid", "adaptive-grid", "quadtree", "kd-tree", "privtree"]
)
def test_intervals_cover_the_truth_without_being_idle(mechanism, town, seeded_build):
    release = seeded_build(town, epsilon=0.5, mechanism=mechanism, **UNIT)
    for side in (0.05, 0.3):
        boxes, truth = boxes_over(town, side)
        low, high = release.interval(boxes)
        assert np.mean(((low <= truth) & (truth <= high))[truth > 0]) > 0.85
        assert np.mean(high - low) < 2.5 * 2 * 1.96 * error(release, boxes, truth)
