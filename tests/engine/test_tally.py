import numpy as np
import pyarrow as pa
import pytest

from geodp.domain.axes.slices import Slices
from geodp.engine import counter as cells
from geodp.engine import tally
from tests.inputs import (
    any_rects,
    brute_force,
    rows_at,
    scope,
    source,
    split,
    squares_around,
    take_census,
    unit_cells,
    views,
)


def scattered(rng, depth, count):
    """Cells with repeats, among them the lattice's first and last."""
    places = rng.integers(0, 2**depth, (2, count // 2))
    places[:, 0], places[:, 1] = 0, 2**depth - 1
    return np.c_[places, places[:, rng.integers(0, 20, count // 2)]]


def assert_exact(counts, rng, depth, column, row, weights=1):
    for rects in any_rects(rng, depth, 60), squares_around(rng, depth, column[:60], row[:60]):
        assert counts.count(rects).tolist() == brute_force(rects, column, row, weights)


@pytest.mark.parametrize("depth", [0, 1, 5, 11, 12, 16, 17, 26])
@pytest.mark.parametrize("parts", [1, 7])
def test_counts_equal_brute_force_however_the_rows_are_split(rng, depth, parts):
    column, row = scattered(rng, depth, 6000)
    with take_census(split(parts, column, row), scope(depth)) as census:
        assert census.fates().tolist() == [6000, 0, 0, 0, 0]
        assert_exact(views(census)[0], rng, depth, column, row)


@pytest.mark.parametrize("depth", [4, 13, 20])
def test_a_count_column_weighs_each_row(rng, depth):
    column, row = scattered(rng, depth, 2000)
    people = rng.integers(0, 10**9, 2000)
    with take_census(split(3, column, row, people=people), scope(depth, "counted")) as census:
        assert census.fates()[0] == people.sum()
        assert_exact(views(census)[0], rng, depth, column, row, people)


@pytest.mark.parametrize("depth", [3, 15, 26])
def test_each_slice_holds_its_own_rows(rng, depth):
    column, row = scattered(rng, depth, 3000)
    kinds = rng.choice(["a", "b", "d", "unlisted"], 3000)
    slices = Slices("category", ("a", "b", "c", "d"))
    points = source(rows_at(column, row, category=pa.array(kinds)))
    with take_census(points, scope(depth, slices=slices)) as census:
        assert census.fates()[2] == (kinds == "unlisted").sum()
        for label, counts in zip(slices.labels, views(census), strict=True):
            assert_exact(counts, rng, depth, column, row, kinds == label)


@pytest.mark.parametrize("depth", [12, 22])
def test_many_shards_and_chunks_give_the_same_counts(rng, monkeypatch, depth):
    monkeypatch.setattr(cells, "BLOCK_ROWS", 500)
    monkeypatch.setattr(tally, "SHARD_BYTES", 8000)
    monkeypatch.setattr(tally, "RECTS_AT_ONCE", 25)
    column, row = scattered(rng, depth, 20_000)
    with take_census(split(30, column, row), scope(depth)) as census:
        (counts,) = views(census)
        assert len(counts.table._tally.by_key) >= 10
        assert_exact(counts, rng, depth, column, row)


def test_a_crowded_cell_is_stored_once(rng):
    column, row = np.full((2, 100_000), 77)
    with take_census(split(4, column, row), scope(16)) as census:
        (counts,) = views(census)
        assert [len(shard.blocks[0]["keys"]) for shard in counts.table._tally.by_key] == [1]
        assert counts.count(unit_cells([76, 77, 78], [77] * 3)).tolist() == [0, 100_000, 0]
        assert_exact(counts, rng, 16, column, row)


@pytest.mark.parametrize("depth", [2, 16])
@pytest.mark.parametrize("kind", ["row", "person"])
@pytest.mark.parametrize("batches", [[], [rows_at([], [], pa.array([], pa.int64()))]])
def test_an_empty_input_counts_nothing(rng, depth, kind, batches):
    with take_census(source(*batches), scope(depth, kind)) as census:
        assert census.fates().tolist() == [0, 0, 0, 0, 0]
        assert census.people_by_size(np.array([1, 2])).tolist() == [0, 0]
        (counts,) = views(census, 3)
        assert counts.count(any_rects(rng, depth, 5)).tolist() == [0] * 5
        assert counts.count(np.empty((0, 4), np.int32)).tolist() == []
