"""Errors and warnings are the same for every caller, but for how they spell options."""

import pickle

import pytest

import geodp
from geodp.domain.spelling import KEYWORDS

BOUNDS = (-74.3, 40.45, -73.65, 40.95)
FLAGS = ["--bounds", *map(str, BOUNDS), "--user", "person"]


@pytest.fixture
def trips(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    geodp.sample.city_trips(2000).to_csv("trips.csv", index=False)
    return "trips.csv"


def job(tmp_path, lines):
    (path := tmp_path / "job.toml").write_text(
        f'[build]\ninputs = "trips.csv"\noutput = "a.geodp"\nuser = "person"\n'
        f"bounds = {list(BOUNDS)}\n{lines}"
    )
    return path


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Give --x and --y.", "Give `x` and `y`."),
        ("--h3 15 would be (see --max-zoom).", "`h3=15` would be (see `max_zoom`)."),
        ("Such as --bounds -74.3 40 -73.65 41. Or", "Such as `bounds=[-74.3, 40, -73.65, 41]`. Or"),
        ("Add --input-crs EPSG:4326, or", 'Add `input_crs="EPSG:4326"`, or'),
        ("As in --slices cash,card. It is", 'As in `slices="cash,card"`. It is'),
        ("Pass --encoding cp1252 for it.", 'Pass `encoding="cp1252"` for it.'),
        ("--time needs --timezone, such as UTC", "`time` needs `timezone`, such as UTC"),
        ("The file's --layer isn't '--x --y'.", "The file's `layer` isn't '--x --y'."),
        ("Run `geodp inspect --json`.", None),
        ('Not "it\'s --x".', None),
        ("Cannot open --old.csv, a--b or data/--x: no.", None),
    ],
)
def test_flags_become_keywords_but_quoted_text_stays(written, shown):
    assert KEYWORDS.apply(written) == (shown or written)
    assert KEYWORDS.apply(shown or written) == (shown or written)


def test_each_caller_sees_its_own_spelling(trips, cli, tmp_path):
    with pytest.raises(geodp.GeodpError, match=r"^`max_points` must be") as caught:
        geodp.privatize(trips, bounds=BOUNDS, epsilon=1, user="person", max_points=0)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    with pytest.raises(geodp.GeodpError, match=r"^`epsilon` must be"):
        geodp.Budget(epsilon=-1)
    refusal = cli("build", trips, "-o", "a.geodp", "--epsilon", "1", *FLAGS, "--max-points", "0")
    assert "Error: --max-points must be" in refusal[2]
    path = job(tmp_path, "epsilon = 1\nmax_points = 0")
    assert "[build]: `max_points` must be" in cli("run", path)[2]


def test_the_flags_of_geodp_run_stay_flags(trips, cli, tmp_path):
    (tmp_path / "a.geodp").write_text("someone else's")
    path = job(tmp_path, "epsilon = 1")
    assert "pass --overwrite" in cli("run", path)[2]
    with pytest.raises(geodp.GeodpError, match="pass `overwrite`"):
        geodp.jobs.run(path)


def test_a_path_that_looks_like_a_flag_is_repeated_exactly(trips, tmp_path):
    (path := tmp_path / "trips --old copy.geodp").touch()
    with pytest.raises(geodp.GeodpError, match=r"trips --old copy\.geodp is not"):
        geodp.open(path)
    with pytest.raises(geodp.GeodpError, match=r"trips --old copy\.geodp already .* `overwrite`"):
        geodp.privatize(trips, bounds=BOUNDS, epsilon=1, unit="row").save(path)


def test_every_caller_is_warned_of_a_weak_budget(trips, cli, tmp_path):
    warning = "A budget this large"
    with pytest.warns(UserWarning, match=warning) as caught:
        geodp.privatize(trips, bounds=BOUNDS, epsilon=20, user="person")
    assert caught[0].filename == __file__
    assert warning in cli("build", trips, "-o", "b.geodp", "--epsilon", "20", *FLAGS)[2]
    assert warning in cli("run", job(tmp_path, "epsilon = 20"))[2]
