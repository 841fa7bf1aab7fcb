"""The audits can fail: each test plants one known way to leak, and the audit must catch it."""

import logging
import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import geodp
from geodp.builder import survey
from geodp.domain.budget import WHOLE
from geodp.evaluate.audit import (
    membership_game,
    noise_is_fresh,
    picks_are_independent,
    replay_audit,
)
from geodp.geometry.partition import Partition
from geodp.mechanisms.base import Mechanism, for_least_squares
from geodp.mechanisms.trees import privtree
from geodp.trusted import contribution_bounding, curator, ids, people
from geodp.trusted import noise as gates
from geodp.trusted.accountant import Accountant
from geodp.trusted.calibration import Calibration
from geodp.trusted.census import Census
from geodp.trusted.meter import Meter
from geodp.trusted.noise_reduction import NoiseReduction
from geodp.trusted.queryable import ROOT, MapQueryable
from geodp.trusted.table import BoundedTable


def caught(symptom, mechanism="uniform-grid", setting="row", noise="laplace"):
    return any(symptom in fault for fault in replay_audit(mechanism, setting, noise).faults)


@pytest.mark.parametrize("noise", ["laplace", "gaussian"])
def test_half_the_noise(plant, noise):
    plant(Calibration, "scale", lambda scale, *args: scale(*args) / 2)
    assert caught("privacy loss", noise=noise)


def test_a_sampler_that_adds_half_of_what_it_is_told(plant):
    plant(gates, "discrete_laplace", lambda draw, scale, *rest: draw(scale / 2, *rest))
    assert not membership_game("identity", trials=1000, epsilon=1.5).passed


def test_noise_that_is_never_negative(plant):
    plant(gates, "discrete_laplace", lambda draw, *args: abs(draw(*args)))
    assert not membership_game("identity", trials=400, epsilon=1).passed


def test_noise_repeated_after_a_fork():
    """The tests' own seeded generator is such a fault: its state survives a fork."""
    assert not noise_is_fresh()


@pytest.mark.usefixtures("system_noise")
def test_a_fixed_seed(plant):
    plant(gates.Noise, "__init__", lambda init, self: init(self, np.random.default_rng(0).bytes))
    assert not noise_is_fresh()


def test_the_true_total_used_for_sizing(plant):
    def true_total(_, queryable):
        return 1.0 + queryable._exact.count(queryable.lattice.whole)[0]

    plant(MapQueryable, "noisy_total", true_total)
    assert caught("differs")


def test_stopping_at_empty_nodes(plant):
    def split_if_occupied(split, queryable, cells, *shape):
        occupied = queryable._exact.count(queryable.rects[cells]) > 0
        return split(queryable, np.asarray(cells)[occupied], *shape)

    plant(MapQueryable, "split", split_if_occupied)
    assert caught("differs", "quadtree")


def test_noise_on_occupied_cells_only(plant):
    def skip_zeros(add, queryable, exact, *rest):
        return np.where(exact > 0, add(queryable, exact, *rest), 0)

    plant(MapQueryable, "_add_noise", skip_zeros)
    assert caught("differs")


def test_privtree_without_its_floor(monkeypatch):
    def grow(queryable, share, max_cells):
        queryable._meter.charge(ROOT, share)
        scale = queryable.calibration.scale(share, Fraction(7, 3))
        cells, bias = ROOT, math.ceil(scale * math.log(4))
        for depth in range(queryable.lattice.depth):
            scores = queryable._exact.count(queryable.rects[cells]) - depth * bias
            cells = queryable.split(cells[queryable._noise.positive(scores, scale)], 2, 2).cells

    monkeypatch.setattr(privtree, "grow_privtree", grow)
    assert caught("privacy loss", "privtree")


def test_an_exponential_mechanism_without_its_factor_of_two(plant):
    plant(Calibration, "pure_epsilon", lambda epsilon, *args: 2 * epsilon(*args))
    assert caught("privacy loss", "kd-tree")


def test_a_meter_that_forgets_the_parent(monkeypatch):
    def afresh(meter, cells, pieces):
        meter._spent = np.zeros(len(meter._partition.rects), np.int64)

    monkeypatch.setattr(Meter, "inherit", afresh)
    assert caught("privacy loss", "adaptive-grid")


def test_overlapping_cells_charged_as_disjoint(monkeypatch):
    class Twice(Mechanism):
        name = "twice"

        def measure(self, queryable, hints):
            queryable.measure([0, 0], WHOLE)
            return for_least_squares(queryable)

    monkeypatch.setattr(Partition, "leaves", lambda _, cells: np.asarray(cells))
    assert caught("privacy loss", Twice())


def test_noise_sized_for_one_point_per_person(plant):
    plant(BoundedTable, "sensitivity", lambda *_: Fraction(1))
    assert caught("privacy loss", setting="person")


def test_replacing_a_person_priced_as_adding_one(plant):
    def same_price(init, accountant, job, *rest):
        protection = replace(job.protection, neighbours="add-remove")
        init(accountant, replace(job, protection=protection), *rest)

    plant(Accountant, "__init__", same_price)
    assert caught("privacy loss", setting="replace-one")


def test_a_limit_per_partition_only(plant, monkeypatch):
    def remember(init, census, runner, parts, *rest):
        init(census, runner, parts, *rest)
        census.each = [object.__new__(Census) for _ in parts]
        for each, part in zip(census.each, parts, strict=True):
            init(each, runner, [part], *rest)

    def by_partition(table, census, bound):
        written = [done for each in census.each for done in each._written[bound]]
        return BoundedTable(census._runner, written, census._scope, bound)

    monkeypatch.setattr("geodp.sources.PIECE_ROWS", 1)  # A part for each file.
    plant(Census, "__init__", remember)
    plant(Census, "table", by_partition)
    assert caught("a heavy person: the privacy loss", setting="person")


def test_a_first_stage_that_counts_rows_instead_of_people(plant):
    def rows(fates, census, undated):
        counts = fates(census)
        counts[0] = census.people_by_size(np.arange(1, 100)) @ np.arange(1, 100)
        return counts

    plant(Census, "fates", rows)
    assert caught("privacy loss", setting="person")


@pytest.mark.parametrize(
    "tell", [logging.getLogger("geodp.engine").debug, print], ids=["log", "print"]
)
def test_an_exact_count_in_a_log(plant, tell):
    def chatty(fates, census, undated):
        tell(f"dropped {fates(census)[1]} rows")
        return fates(census)

    plant(Census, "fates", chatty)
    assert caught("NaN: the log differs")


def test_an_exact_count_in_the_manifest(plant):
    def exact_outside(first_look, curator, *rest):
        look = first_look(curator, *rest)
        return look._replace(fates=look.fates | {"outside": int(curator._census.fates()[2])})

    plant(survey, "first_look", exact_outside)
    assert caught("an outlier: the release differs")


def test_an_error_that_quotes_a_row(plant):
    def fussy(open_source, folder, *rest):
        for line in (folder / "even.csv").read_text().splitlines():
            if line.count(",") > 7:
                raise geodp.GeodpError(f"Too many fields in {line}")
        return open_source(folder, *rest)

    plant(curator, "open_source", fussy)
    assert caught("a ragged row")


def test_a_ragged_row_that_costs_the_rest_of_its_file(plant):
    def sniffing(open_source, folder, *rest):
        whole = [path for path in folder.iterdir() if ",tall,1000" not in path.read_text()]
        return open_source(whole, *rest)

    plant(curator, "open_source", sniffing)
    assert caught("a ragged row")


def test_the_size_of_the_input_in_an_export(plant):
    def stamped(export, release, path):
        export(release, path)
        with path.open("a") as file:
            print((path.parent / "input/even.csv").stat().st_size, file=file)

    plant(geodp.Release, "export", stamped)
    assert caught(".csv export differs")


def test_noise_drawn_before_the_charge(plant):
    plant(
        Accountant, "__init__", lambda init, self, job, ledger, *rest: init(self, job, None, *rest)
    )
    assert caught("before the ledger is charged")


def test_floats_under_the_noise(plant):
    plant(
        MapQueryable,
        "_add_noise",
        lambda add, queryable, exact, *rest: add(queryable, exact * 1.0, *rest),
    )
    assert caught("floats")


def test_repeated_looks_that_start_afresh(plant):
    def afresh(look, looks, cells, steps):
        tape = looks._queryable._noise
        sharpen = tape.sharpen
        tape.sharpen = lambda exact, scale, more, had, last: sharpen(
            exact, scale, had + more, 0 * had, last
        )
        try:
            return look(looks, cells, steps)
        finally:
            tape.sharpen = sharpen

    plant(NoiseReduction, "measure", afresh)
    assert caught("privacy loss", "auto")


def test_repeated_looks_that_forget_the_last_answer(plant):
    def forgetful(look, looks, cells, steps):
        looks._answers[:] = 0
        return look(looks, cells, steps)

    plant(NoiseReduction, "measure", forgetful)
    assert caught("does not continue", "auto")


def test_person_days_cut_into_hours(plant):
    plant(ids, "periods", lambda periods, times, per: periods(times, "hour"))
    assert caught("a person who roams: the privacy loss", setting="person-day")


@pytest.mark.parametrize("stage", ["_pick", "_vote"])
@pytest.mark.parametrize(
    "steered",
    [
        lambda words, people: words * np.uint64(people % 2),
        lambda words, people: words * np.uint64(people < 5000),
        lambda words, people: np.full_like(words, people),
        lambda words, people: np.random.default_rng(people).integers(0, 2**60, people, np.uint64),
    ],
    ids=["first rows if even", "first rows if many", "as the rank", "as the seed"],
)
def test_picks_steered_by_the_number_of_people(plant, stage, steered):
    def steer(draw, rows, *rest):
        *settings, words, result = rest
        return draw(rows, *settings, steered(words, len(rows)), result)

    plant(contribution_bounding if stage == "_pick" else people, stage, steer)
    assert not picks_are_independent()
