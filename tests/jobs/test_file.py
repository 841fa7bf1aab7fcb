import datetime

import pytest

from geodp.domain.errors import GeodpError
from geodp.jobs.file import read_job

JOB = """
[parameters]
date = 2024-03-01

[build]
inputs = ["trips/${date}.csv", "s3://bucket/a.csv"]
output = "../out/${date}.geodp"
bounds = [1, 1, 2, 2]
epsilon = 1
user = 3
max-points = 5
dataset = "$$${date}"
"""


@pytest.fixture
def read(tmp_path):
    def read(text=JOB, encoding="utf-8", **parameters):
        (tmp_path / "job.toml").write_bytes(text.encode(encoding))
        return read_job(tmp_path / "job.toml", parameters)

    return read


def test_options_parameters_and_paths(read, tmp_path):
    file = read(date=datetime.date(2024, 3, 2))
    assert file.inputs == [str(tmp_path / "trips/2024-03-02.csv"), "s3://bucket/a.csv"]
    assert file.release == tmp_path.parent / "out/2024-03-02.geodp"
    assert (file.job.protection.user, file.job.protection.max_points) == ("3", 5)
    assert read().job.running.dataset == "$2024-03-01"


def test_a_file_saved_on_windows_reads_the_same(read):
    assert read(JOB.replace("\n", "\r\n"), "utf-8-sig") == read()
    with pytest.raises(GeodpError, match="UTF-8"):
        read(JOB, "utf-16")


@pytest.mark.parametrize("value", ['x"\nepsilon = 99\n#', "${date}", "$(id) {0.__class__}"])
def test_a_parameter_stays_text(read, value):
    job = read(date=value).job
    assert (job.running.dataset, job.budget.epsilon) == (f"${value}", 1)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[build]", "[biuld]", "Did you mean 'build'"),
        ("[build]", "[build", "not valid TOML.*line 5"),
        ("epsilon = 1", "epsilom = 1", r"job.toml, \[build\]: .*Did you mean 'epsilon'"),
        ("epsilon = 1", "", "Choose a privacy budget"),
        ("epsilon = 1", 'epsilon = "${date}"', "must be a number"),
        ("user = 3", "user = [3]", "user takes text"),
        ("user = 3", 'user = 3\nkept_only = "no"', "true or false"),
        ("user = 3", "user = 3\nmax_points = 6", "given twice"),
        ("inputs =", "input =", "Name the files to read"),
        (".geodp", ".csv", "must end in .geodp"),
        ("date = 2024-03-01", 'date = ""', "Pass date=VALUE"),
        ("date = 2024-03-01", "day = 1", "does not declare"),
        ('dataset = "$$${date}"', "[cap]\nepsilon = 2", "Name the data set to cap"),
        ('dataset = "$$${date}"', "[[export]]\nhexagons = 8", r"export\]\] 1: Name a file"),
        (JOB, "", r"none of the tables"),
    ],
)
def test_a_mistake_is_named(read, old, new, cause):
    with pytest.raises(GeodpError, match=cause):
        read(JOB.replace(old, new))


def test_a_misspelt_parameter_is_not_ignored(read):
    with pytest.raises(GeodpError, match=r"no parameter 'dat'.*declares: date"):
        read(dat="2024-03-02")
