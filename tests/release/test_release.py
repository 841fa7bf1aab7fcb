import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import geodp
from geodp import GeodpError

WORLD = (-180, -90, 180, 90)


@pytest.mark.parametrize("count", [1, 100, 20_000])
def test_boxes_equal_brute_force_in_any_batch(random_tree, release_of, random_boxes, brute, count):
    trees, boxes = [random_tree(), random_tree()], random_boxes(count, margin=20)
    release, expected = release_of(*trees, slices=("a", "b")), brute(trees, boxes)
    estimate, low, high = release.estimate(boxes)
    for counts in (release.count(boxes), estimate):
        np.testing.assert_allclose(counts, expected, atol=1e-7)
        assert counts.min() >= 0
        assert not counts[expected == 0].any()
    assert np.all((low <= estimate) & (estimate <= high))
    assert (low[0], high[0]) == pytest.approx(release.interval(tuple(boxes[0])))


def test_the_answer_takes_the_shape_of_the_question(random_tree, release_of):
    release = release_of(random_tree())
    assert type(release.count((0, 0, 9, 9))) is float
    assert [type(end) for end in release.interval([0, 0, 9, 9])] == [float, float]
    assert release.count(pd.DataFrame([[0, 0, 9, 9]])).shape == (1,)
    named = pd.DataFrame({"id": [7], "west": [1], "east": [9], "south": [2], "north": [8]})
    assert release.count(named)[0] == release.count((1, 2, 9, 8))
    assert release.count([]).shape == release.interval(np.empty((0, 4)))[1].shape == (0,)
    assert release.count((3, 3, 3, 9)) == 0
    assert release.count((-np.inf, -np.inf, np.inf, np.inf)) == pytest.approx(release.total)
    assert pickle.loads(pickle.dumps(release)).total == release.total


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ((0, 0, np.nan, 1), "not a number"),
        ((0, 5, 1, 1), "south above its north"),
        ((5, 0, 1, 1), "west beyond its east"),
        ((0, 0, 1), r"shape \(3,\)"),
        (np.zeros((4, 2)), r"shape \(4, 2\)"),
        (None, "four numbers"),
        ([[0, 0, 1, 1], [0]], "four numbers"),
    ],
)
def test_bad_boxes_are_refused(random_tree, release_of, box, cause):
    with pytest.raises(GeodpError, match=cause):
        release_of(random_tree()).count(box)


def test_metres_are_not_taken_for_degrees(random_tree, release_of):
    with pytest.raises(GeodpError, match="not in degrees"):
        release_of(random_tree(), bounds=WORLD).count((583_000, 4_507_000, 584_000, 4_508_000))


@pytest.mark.parametrize("count", [300, 12_000])
@pytest.mark.parametrize(
    "bounds", [WORLD, (0, -90, 360, 90), (150, -90, -146, 90), (-80, -90, -16, 90)]
)
def test_longitudes_wrap(random_tree, release_of, brute, rng, bounds, count):
    tree = random_tree()
    release = release_of(tree, bounds=bounds)
    west, width = rng.integers(-36, 36, count) * 10.0, rng.integers(0, 36, count) * 10.0
    east = np.where(rng.random(count) < 0.5, west + width, west + width - 360)
    start = (west - bounds[0]) % 360
    turns = [np.c_[start - turn, 0 * west, start + width - turn, 0 * west] for turn in (0, 360)]
    expected = sum(brute([tree], t * release.lattice.scale[0] + (0, 0, 0, 32)) for t in turns)
    boxes = np.c_[west, np.full(count, -90), east, np.zeros(count)]
    np.testing.assert_allclose(release.count(boxes), expected, atol=1e-7)
    for whole in (WORLD, (10, -90, 370, 90), (-np.inf, -99, np.inf, 99), (-1e9, -1e9, 1e9, 1e9)):
        assert release.count(whole) == pytest.approx(tree.total)


def test_rasters_equal_boxes(random_tree, release_of, brute, rng):
    trees = [random_tree(), random_tree(signed=True)]
    xs, ys = np.sort(rng.uniform(-9, 70, 40)), np.r_[-np.inf, 0, 0.1, 0.2, 16, 16, 50.5]
    boxes = [(w, s, e, n) for s, n in pairwise(ys) for w, e in pairwise(xs)]
    pixels = release_of(*trees).raster(xs, ys)
    np.testing.assert_allclose(pixels, brute(trees, boxes).reshape(6, 39), atol=1e-8)
    with pytest.raises(GeodpError, match="ascending"):
        release_of(*trees).raster(xs[::-1], ys)


def test_a_world_raster_shows_a_release_on_both_sides(random_tree, release_of, dense):
    tree = random_tree()
    pixels = release_of(tree, bounds=(148, 0, -148, 64)).raster(range(-180, 181), range(65))
    np.testing.assert_allclose(np.roll(pixels, 32, axis=1)[:, :64], dense(tree), atol=1e-9)
    assert pixels.sum() == pytest.approx(tree.total)


@pytest.mark.parametrize("aligned", [False, True])
def test_the_cells_of_slices_tile_their_sum(random_tree, release_of, dense, tmp_path, aligned):
    trees = [random_tree(aligned=aligned, rounds=rounds) for rounds in (3, 0, 4, 2, 3)]
    release = release_of(*trees, slices=tuple("abcde"))
    release_of(release.content.tree).save(tmp_path / "sum.geodp")
    np.testing.assert_allclose(
        dense(*geodp.open(tmp_path / "sum.geodp").content.trees), dense(*trees)
    )
    frame = release.to_geodataframe()
    assert frame.area.sum() == 64 * 64
    np.testing.assert_allclose(release.count(frame.bounds.to_numpy()), frame["count"], atol=1e-9)


def test_selecting_slices(random_tree, release_of):
    trees = [random_tree(rounds=2) for _ in range(3)]
    release = release_of(*trees, slices=("00", "07", "10"))
    for labels in ("10, 07", ["07", "10", "07"], (7, 10), np.array([7, 10])):
        assert release.select(labels).slices == ("07", "10")
        assert release.select(labels).total == trees[1].total + trees[2].total
    assert release.select(0).count((0, 0, 64, 64)) == pytest.approx(trees[0].total)
    for labels, cause in (("noon", "not a valid slice"), ([], "at least one")):
        with pytest.raises(GeodpError, match=cause):
            release.select(labels)
    with pytest.raises(GeodpError, match="no slices"):
        release_of(trees[0]).select("07")
