import json

import pytest

from geodp.accounting import Ledger
from geodp.cli import main
from geodp.domain.errors import GeodpError


@pytest.fixture
def build(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "trips.csv").write_text("lon,lat,cab\n" + "1.5,1.5,7\n" * 20)
    common = (
        "build trips.csv -o out.geodp --overwrite --bounds 1 1 2 2 --depth 2 --mechanism identity"
    )
    return lambda options: main(f"{common} {options}".split())


def test_builds_are_charged_until_the_cap_refuses_one(build, capsys):
    main(["ledger", "cap", "trips.csv", "--epsilon", "2"])
    build("--epsilon 1.5 --user cab")
    assert "ε = 1.5 for one person [--user cab] in 1 build. Cap: ε = 2" in capsys.readouterr().err
    for options in ("--epsilon 1 --user cab --dataset other", "--epsilon 0.1 --unit row"):
        with pytest.raises(SystemExit, match="2"):
            build(options)
        assert "Refused by the cap" in capsys.readouterr().err
    main(["ledger", "uncap", "trips.csv"])
    build("--epsilon 1 --user cab")
    capsys.readouterr()
    main(["ledger", "--json"])
    (account,) = json.loads(capsys.readouterr().out)
    assert (account["totals"][0]["epsilon"], len(account["builds"])) == (2.5, 2)


def test_listing(build, capsys):
    main(["ledger"])
    assert "Nothing has been spent" in capsys.readouterr().out
    build("--mu 0.5 --unit row --dataset taxi")
    capsys.readouterr()
    main(["ledger", "taxi"])
    name, total, entry = capsys.readouterr().out.splitlines()
    assert (name, total) == ("taxi", "  Spent: μ = 0.5 for one row in 1 build.")
    assert entry.endswith("Z  μ = 0.5 for one row, identity")


def test_a_cap_can_name_its_unit():
    whom = "--user cab --per day --time start --timezone UTC"
    main(f"ledger cap taxi buses --mu 1 {whom}".split())
    (account,) = Ledger().accounts()
    assert account.names == ("buses", "taxi")
    assert str(account.cap.subject) == "one person in one day (UTC) [--user cab, --time start]"


@pytest.mark.parametrize("options", ["", "--epsilon -1", "--epsilon 1 --user cab --per day"])
def test_a_bad_cap_is_refused(options):
    with pytest.raises(SystemExit, match="2"):
        main(f"ledger cap taxi {options}".split())
    assert Ledger().accounts() == []


@pytest.mark.usefixtures("build")
def test_a_mistyped_data_set_gets_a_note(cli):
    assert "Check its spelling" in cli("ledger", "cap", "tripz.csv", "--epsilon", 1)[2]
    assert "Check its spelling" in cli("ledger", "tripz")[2]
    assert cli("ledger", "cap", "trips.csv", "--epsilon", 1)[2] == ""


def test_a_cap_must_be_a_budget():
    with pytest.raises(GeodpError, match="Budget"):
        Ledger().cap("taxi", 2)


def test_a_capped_folder_is_listed_once(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "trips").mkdir()
    cli("ledger", "cap", "trips", "--epsilon", 2)
    assert cli("ledger")[1].splitlines()[::2] == [str(tmp_path / "trips")]
