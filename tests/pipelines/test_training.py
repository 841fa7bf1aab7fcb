import importlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely

from geodp.inference.learned.network import trained

DEPTH = 12


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "pipelines" / "training")
    return importlib.import_module


@pytest.fixture
def points(rng):
    centres = rng.uniform(0.2, 0.8, 600).view(complex)
    return rng.choice(centres, 20_000) + 0.004 * rng.standard_normal(40_000).view(complex)


def test_the_training_loss_predicts_the_error_of_real_boxes(script, points, seeded_build, rng):
    truth, simulation = script("truth"), script("simulation")
    known = truth.Truth(*truth.occupied(points, DEPTH), DEPTH, [truth.Boxes(0.02, 0.1, 0)])
    descent = simulation.Simulated(simulation.Case(known, 0.5, seed=1), trained())
    predicted = np.sqrt(simulation.Outcome(descent, smooth=True).errors[0]) / 0.5

    x, y = points.real.copy(), points.imag.copy()
    corners = rng.uniform(-0.05, 0.95, (3000, 2))
    boxes = np.c_[corners, corners + 0.02 * 5 ** rng.random((3000, 2))]
    counts = [np.sum((x >= w) & (x < e) & (y >= s) & (y < n)) for w, s, e, n in boxes]
    options = {"bounds": (0, 0, 1, 1), "crs": "EPSG:3857", "unit": "row", "depth": DEPTH}
    release = seeded_build(np.c_[x, y], epsilon=0.5, **options)
    # The loss leaves out correlations between families, so it runs a little low.
    assert 0.9 < np.sqrt(np.mean((release.count(boxes) - counts) ** 2)) / predicted < 1.45


def test_training_from_nothing_writes_weights_that_auto_can_load(script, points, tmp_path):
    pytest.importorskip("torch")
    script("train").train([points], 5, tmp_path / "weights.npz")
    new, shipped = (
        {name: [weights.shape for weights, _ in layers] for name, layers in networks.items()}
        for networks in (trained(tmp_path / "weights.npz"), trained())
    )
    assert new == shipped


def test_training_gives_the_same_weights_on_any_number_of_cores(
    script, points, tmp_path, monkeypatch
):
    pytest.importorskip("torch")
    for cores in (1, 2):
        monkeypatch.setattr("multiprocessing.cpu_count", lambda cores=cores: cores)
        script("train").train([points], 12, tmp_path / f"{cores}.npz")
    one, two = (np.load(tmp_path / f"{cores}.npz") for cores in (1, 2))
    assert all(np.array_equal(one[name], two[name]) for name in one)


def test_the_sweep_of_interval_constants_includes_those_in_use(script, points, seeded_build, rng):
    intervals = script("intervals")
    frame = pd.DataFrame(intervals.in_city(points).round(3), columns=["lon", "lat"])
    release = seeded_build(frame, bounds=intervals.CITY, epsilon=1, unit="row")
    boxes, truth = intervals.workloads(frame.sort_values("lon"), intervals.CITY, rng)["round"]
    x, y = frame.to_numpy().T
    assert truth.tolist() == [
        np.sum((x >= w) & (x < e) & (y >= s) & (y < n)) for w, s, e, n in boxes
    ]
    name = f"peak {intervals.PEAK_DEVIATIONS}, strip {intervals.STRIP_WEIGHT}"
    in_use = dict(intervals.swept(release.content, boxes))[name]
    assert np.array(in_use) == pytest.approx(np.array(release.estimate(boxes)), abs=1e-6)


def test_the_protocol_counts_its_boxes_as_shapely_does(script, points, rng):
    boxes, counts = script("score").workload(rng, points[:2000], 0.015, 0.1)
    tree = shapely.STRtree(shapely.points(points.real[:2000], points.imag[:2000]))
    held = tree.query(shapely.box(*boxes.T), "contains")[0]
    assert np.array_equal(counts, np.bincount(held, minlength=len(boxes)))
    assert counts[:500].all()


def test_the_protocol_finds_auto_ahead_of_a_coarse_grid(script, points):
    score = script("score")
    ratios, coverage = score.scores({"clumps": points}, {"flat": score.RIVALS["grid of 64"]}, 1)
    assert len(ratios) == len(coverage) == 6
    assert ratios["best"].median() > 1.3
