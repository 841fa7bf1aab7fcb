import subprocess
import sys
from fractions import Fraction

import pytest

from geodp.accounting import Ledger, Subject
from geodp.domain.budget import Budget
from geodp.domain.errors import BudgetError, GeodpError
from geodp.domain.unit import Unit

ROW, PERSON = Unit(kind="row"), Unit(kind="person")
ONE = Budget(epsilon=1)


@pytest.fixture
def ledger():
    return Ledger()


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "trips/2024").mkdir(parents=True)
    paths = [tmp_path / "trips/2024" / f"{name}.csv" for name in "abc"]
    for path in paths:
        path.touch()
    return [str(path.resolve()) for path in paths]


def builds(ledger, dataset):
    return len(ledger.accounts(dataset)[0].entries)


def test_a_cap_can_be_spent_to_the_last_digit_and_no_further(ledger):
    ledger.cap("taxi", Budget(epsilon=0.3))
    for _ in range(3):
        charge = ledger.charge(["taxi"], Budget(epsilon=0.1), ROW)
    assert "ε = 0.3 for one row in 3 builds" in charge.summary()
    for attempt in (ledger.check, ledger.charge):
        with pytest.raises(BudgetError, match=r"cap on taxi.*ε = 0\.3 is spent"):
            attempt(["taxi"], Budget(epsilon=1e-6), ROW)
    assert builds(ledger, "taxi") == 3
    ledger.charge(["buses"], ONE, ROW)


@pytest.mark.parametrize(
    ("cap", "each", "allowed"),
    [
        (Budget(mu=1), Budget(mu=0.5), 4),
        (Budget(mu=2), Budget(epsilon=1), 2),
        (Budget(epsilon=1, delta=1e-6), Budget(epsilon=1, delta=1e-6), 1),
        (Budget(epsilon=1, delta=1e-6), Budget(epsilon=1, delta=1e-5), 0),
        (Budget(epsilon=2.26, delta=1e-6), Budget(mu=0.25), 4),
        (Budget(epsilon=2, delta=1e-6), Budget(epsilon=0.5), 4),
        (Budget(epsilon=100), Budget(mu=0.01), 0),
        (Budget(epsilon=100), Budget(epsilon=0.1, delta=1e-9), 0),
    ],
)
def test_definitions(ledger, cap, each, allowed):
    ledger.cap("taxi", cap)
    for _ in range(allowed):
        ledger.charge(["taxi"], each, ROW)
    with pytest.raises(BudgetError):
        ledger.charge(["taxi"], each, ROW)


def test_a_cap_counts_earlier_spending(ledger):
    ledger.charge(["taxi"], Budget(mu=0.1), ROW)
    assert "already exceeded" in str(ledger.cap("taxi", Budget(epsilon=5))[0])
    with pytest.raises(BudgetError):
        ledger.charge(["taxi"], ONE, ROW)


@pytest.mark.parametrize("cap_first", [True, False])
@pytest.mark.parametrize(
    ("unit", "user"),
    [
        (ROW, None),
        (Unit(kind="counted"), None),
        (PERSON, "driver"),
        (Unit(kind="person", per="day", timezone="UTC"), "cab"),
    ],
)
def test_another_unit_cannot_slip_under_a_cap(ledger, cap_first, unit, user):
    steps = [
        lambda: ledger.charge(["taxi"], ONE, PERSON, user="cab"),
        lambda: ledger.cap("taxi", Budget(epsilon=10)),
    ]
    for step in steps[::-1] if cap_first else steps:
        step()
    with pytest.raises(BudgetError, match="gives no guarantee"):
        ledger.charge(["taxi"], Budget(epsilon=0.01), unit, user=user)


def test_a_wider_unit_counts_double(ledger):
    ledger.cap("taxi", Budget(epsilon=3), Subject(ROW))
    ledger.charge(["taxi"], ONE, PERSON, user="cab")
    with pytest.raises(BudgetError, match=r"counted 2 times.*ε = 4"):
        ledger.charge(["taxi"], ONE, PERSON, user="cab")
    ledger.charge(["taxi"], ONE, ROW)


def test_a_changed_cap_keeps_its_unit_and_a_lifted_one_its_spending(ledger):
    ledger.cap("taxi", ONE, Subject(PERSON, "cab"))
    assert ledger.cap("taxi", Budget(epsilon=2))[0].cap.subject == Subject(PERSON, "cab")
    ledger.charge(["taxi"], ONE, PERSON, user="cab")
    assert ledger.uncap("taxi") == ["taxi"]
    assert "ε = 6" in ledger.charge(["taxi"], Budget(epsilon=5), PERSON, user="cab").summary()
    with pytest.raises(GeodpError, match="no cap"):
        ledger.uncap("taxi")


def test_a_reduced_charge_frees_the_rest(ledger):
    ledger.cap("taxi", ONE)
    ledger.charge(["taxi"], ONE, ROW).reduce(Fraction(1, 100))
    ledger.check(["taxi"], Budget(epsilon=0.99), ROW)
    with pytest.raises(BudgetError):
        ledger.check(["taxi"], Budget(epsilon=0.991), ROW)


def test_overlapping_inputs_add_up_per_file(ledger, files):
    ledger.charge(files[:2], ONE, ROW)
    summary = ledger.charge(files[1:], ONE, ROW).summary()
    assert [builds(ledger, file) for file in files] == [1, 2, 1]
    assert summary.startswith("Spent so far on the input: ε = 2")


@pytest.mark.parametrize(
    "typed",
    ["trips/2024/a.csv", "./trips/../trips/2024/a.csv", "trips", "trips/2024/", ".", "link"],
)
def test_a_cap_on_a_path_holds_however_it_is_typed(ledger, files, typed, tmp_path):
    (tmp_path / "link").symlink_to(files[0])
    ledger.cap(typed, ONE)
    ledger.charge(files, ONE, ROW)
    with pytest.raises(BudgetError):
        ledger.charge(["a new label", files[0]], ONE, ROW)
    assert builds(ledger, "a new label") == 0


def test_a_label_that_names_a_file_counts_against_that_file(ledger, files):
    ledger.cap("trips/2024/a.csv", Budget(epsilon=0.5))
    with pytest.raises(BudgetError):
        ledger.check(["trips/2024/a.csv"], ONE, ROW)


def test_the_files_of_a_folder_share_its_cap(ledger, files, tmp_path):
    ledger.charge(files[:1], ONE, ROW)
    ledger.cap("trips", Budget(epsilon=2))
    assert "folder of the input: ε = 2" in ledger.charge(files[1:], ONE, ROW).summary()
    with pytest.raises(BudgetError):
        ledger.charge([str(tmp_path / "trips/new.csv")], ONE, ROW)
    ledger.charge([str(tmp_path / "trips-other/a.csv")], ONE, ROW)


@pytest.mark.parametrize("typed", ["later.csv", "nyc/taxi", "trips"])
def test_what_could_be_a_label_or_a_path_is_capped_as_both(ledger, files, typed, tmp_path):
    ledger.cap(typed, Budget(epsilon=0.5))
    for name in (typed, str(tmp_path / typed)):
        with pytest.raises(BudgetError):
            ledger.check([name], ONE, ROW)


def test_a_url_is_capped_by_prefix_and_stored_without_its_secrets(ledger):
    ledger.cap("https://example.invalid/trips/", ONE)
    ledger.charge(["https://me:hunter2@example.invalid/trips/a.csv?token=hunter2"], ONE, ROW)
    with pytest.raises(BudgetError):
        ledger.check(["https://example.invalid/trips/b.csv"], ONE, ROW)
    assert b"hunter2" not in ledger.path.read_bytes()


@pytest.mark.parametrize(
    "name", ["'; DROP TABLE caps; --", "100%_", "東京", "/data/\udcff.csv", "7"]
)
def test_any_name_stays_text(ledger, name):
    ledger.cap(name, ONE)
    ledger.charge([name], ONE, ROW)
    with pytest.raises(BudgetError):
        ledger.check([name], ONE, ROW)


@pytest.mark.parametrize(("typed", "cause"), [("trips/*.csv", "pattern"), (" ", "Name a data")])
def test_a_cap_that_could_never_apply_is_refused(ledger, typed, cause):
    with pytest.raises(GeodpError, match=cause):
        ledger.cap(typed, ONE)


def test_ten_thousand_files_are_listed_as_one_account(ledger):
    ledger.charge([f"/data/{number}.csv" for number in range(10_000)], ONE, ROW)
    assert [len(account.names) for account in ledger.accounts()] == [10_000]


def test_reading_creates_nothing_and_writing_is_private(home):
    ledger = Ledger(home / "new/ledger.sqlite")
    ledger.check(["taxi"], ONE, ROW)
    assert ledger.accounts() == []
    assert not list(home.iterdir())
    ledger.charge(["taxi"], ONE, ROW)
    assert [path.stat().st_mode & 0o777 for path in home.rglob("*")] == [0o700, 0o600]


def test_the_build_path_imports_nothing_heavy():
    modules = "geodp.accounting.ledger, geodp.accounting.statement"
    code = f"import sys, {modules}; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
