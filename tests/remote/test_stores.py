"""Releases, public files and outputs at URLs."""

import io
import json
import re
from pathlib import Path

import fsspec
import geopandas
import pandas
import pytest
import shapely

import geodp
from geodp import jobs
from geodp.accounting.ledger import Ledger

BUILD = ["--epsilon", 1, "--unit", "row", "--bounds", "0,0,4,4", "--mechanism", "identity"]
OPTIONS = {"epsilon": 1, "unit": "row", "bounds": (0, 0, 4, 4), "mechanism": "identity", "depth": 3}
POINTS = pandas.DataFrame({"lon": [0.7, 2.7] * 500, "lat": 1.2})
ZONES = geopandas.GeoDataFrame({"name": ["w"]}, geometry=[shapely.box(0, 0, 2, 4)], crs=4326)


@pytest.fixture(scope="module")
def release():
    return geodp.privatize(POINTS, **OPTIONS)


@pytest.fixture
def points(tmp_path):
    POINTS.to_csv(path := tmp_path / "points.csv")
    return path


def test_commands_read_and_write_a_bucket(bucket, points, cli, tmp_path):
    ZONES.to_crs(3857).to_file(tmp_path / "z.shp")
    for part in tmp_path.glob("z.*"):
        bucket.upload(part)
    url, zones = f"{bucket.url}/out/a.geodp", f"{bucket.url}/z.shp"
    commands = [
        ["build", bucket.upload(points), "-o", url, *BUILD, "--depth", 3],
        ["info", url],
        ["export", url, f"{bucket.url}/out/a.shp"],
        ["query", url, "--regions", zones, "-o", f"{bucket.url}/out/q.csv"],
    ]
    for command in commands:
        status, _, err = cli(*command)
        assert status == 0, err
    written = {name: content for name, content in bucket.contents().items() if "out/" in name}
    endings = ("cpg", "dbf", "geodp", "prj", "shp", "shx")
    assert list(written) == [*(f"out/a.{ending}" for ending in endings), "out/q.csv"]
    (count,) = pandas.read_csv(io.BytesIO(written["out/q.csv"]))["count"]
    assert count == pytest.approx(500, abs=50)
    assert "already exists" in cli(*commands[0])[2]
    assert geodp.open(Path(url)).total == geodp.open(url).total


@pytest.mark.parametrize("option", ["region", "exclude", "workload", "prior"])
def test_a_public_file_at_a_signed_url_has_its_effect(option, web, release, seeded_build, tmp_path):
    name = "p.tif" if option == "prior" else "z.gpkg"
    (release.export if option == "prior" else ZONES.to_file)(tmp_path / name)
    built = seeded_build(POINTS, **OPTIONS, **{option: f"{web.url}/{name}?sig=a.b"})
    assert built.manifest.public_inputs == (option,)
    assert built.total == pytest.approx(500 if option in ("region", "exclude") else 1000, abs=80)


def test_errors_about_a_download_name_its_url_without_secrets(web, cli, release, tmp_path):
    release.save(tmp_path / "a.geodp")
    (tmp_path / "bad.gpkg").write_text("no layer")
    site = web.url.replace("//", "//me:hunter2@")
    good = f"{site}/a.geodp?sig=hunter2"
    assert geodp.open(good).total == release.total
    for name, command in {
        "gone.geodp": ["info"],
        "bad.gpkg": ["query", good, "--regions"],
        "gone.gpkg": ["query", good, "--regions"],
        "gone.csv": ["query", good, "--boxes"],
        "out.png": ["export", good],
    }.items():
        status, out, err = cli(*command, f"{site}/{name}?sig=hunter2")
        assert status == 2
        assert f"{web.server_port}/{name}" in err
        assert "hunter2" not in out + err


@pytest.mark.parametrize(("place", "cause"), [("{}", "refused"), ("{}-typo", "does not exist")])
def test_an_unwritable_output_is_found_before_the_charge(place, cause, bucket, points, cli):
    bucket.server.refuses = lambda request: request.method == "PUT" and "typo" not in request.path
    url = f"{place.format(bucket.url)}/a.geodp"
    (job := points.with_name("job.toml")).write_text(JOB.format(points, url, "site", "z.gpkg"))
    for command in (["build", points, "-o", url, *BUILD], ["run", job]):
        status, _, err = cli(*command)
        assert (status, cause in err, url in err) == (2, True, True)
    assert not Ledger().accounts()
    assert not bucket.fs.exists(f"{bucket.name}-typo")


def test_a_release_whose_upload_fails_is_rescued(bucket, points, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    bucket.server.refuses = lambda request: request.method == "PUT" and request.content_length
    err = cli("build", points, "-o", f"{bucket.url}/a.geodp", *BUILD)[2]
    assert geodp.open(re.search(r"safe in (\S+):", err)[1]).total == pytest.approx(1000, abs=200)
    assert bucket.contents() == {}


@pytest.mark.parametrize("failing", range(10))
def test_a_failed_upload_of_several_files_leaves_none(failing, bucket, release):
    puts = iter(range(10))
    bucket.server.refuses = lambda request: request.method == "PUT" and next(puts) == failing
    with pytest.raises(geodp.GeodpError, match="refused"):
        release.export(f"{bucket.url}/a.shp")
    assert bucket.contents() == {}


@pytest.mark.parametrize("store", ["s3", "memory"])
def test_a_web_map_replaces_only_a_web_map(store, bucket, release, tmp_path):
    root = bucket.url if store == "s3" else f"memory://{bucket.name}"
    filesystem, path = fsspec.url_to_fs(root)
    geodp.privatize(POINTS[:400], **OPTIONS).export(f"{root}/map")
    release.export(f"{root}/map/", overwrite=True)
    release.export(local := tmp_path / "map")
    expected = {p.relative_to(tmp_path).as_posix(): p for p in local.rglob("*") if p.is_file()}
    found = {key[len(path) + 1 :]: filesystem.cat_file(key) for key in filesystem.find(path)}
    assert found == {name: file.read_bytes() for name, file in expected.items()}
    if store == "s3":
        assert filesystem.info(f"{path}/map/index.html", refresh=True)["ContentType"] == "text/html"
    filesystem.pipe_file(f"{path}/map/mine.txt", b"mine")
    release.save(f"{root}/a.png")
    for name, cause in {"map": "did not write", "a.png": "is a release"}.items():
        with pytest.raises(geodp.GeodpError, match=cause):
            release.export(f"{root}/{name}", overwrite=True)


JOB = """
[build]
inputs = '{}'
output = '{}'
epsilon = 1
unit = "row"
bounds = [0, 0, 4, 4]
mechanism = "identity"
[[query]]
output = '{}.geojson'
regions = '{}'
"""


def test_a_job_in_a_bucket_spends_once(bucket, points, tmp_path):
    ZONES.to_file(zones := tmp_path / "z.gpkg")
    places = bucket.upload(points), f"{bucket.url}/a.geodp", f"{bucket.url}/q", bucket.upload(zones)
    (job := tmp_path / "job.toml").write_text(JOB.format(*places))
    first, again = jobs.run(job), jobs.run(job)
    ZONES.assign(name="new").to_file(zones)
    bucket.upload(zones)
    runs = [(run.built, len(run.written)) for run in (first, again, jobs.run(job))]
    assert runs == [(True, 1), (False, 0), (False, 1)]
    assert json.loads(bucket.contents()["q.geojson"])["features"][0]["properties"]["name"] == "new"
    job.write_text(JOB.format(bucket.url, *places[1:]))
    with pytest.raises(geodp.GeodpError, match="overlaps"):
        jobs.run(job)


def test_a_file_that_arrives_between_two_reads_is_seen(bucket, points, read):
    bucket.upload(points)
    assert len(read(bucket.url)) == 1000
    other = fsspec.filesystem("s3", skip_instance_cache=True)
    other.put_file(points, f"{bucket.name}/more.csv")
    assert len(read(bucket.url)) == 2000


def test_releases_in_a_bucket_are_combined(bucket, points, cli):
    parts = [f"{bucket.url}/{day}/r.geodp" for day in ("mon", "tue")]
    for part in parts:
        assert cli("build", points, "-o", part, *BUILD, "--depth", 3)[0] == 0
    status, _, err = cli("combine", *parts, "-o", f"{bucket.url}/both.geodp")
    assert status == 0, err
    assert list(geodp.open(f"{bucket.url}/both.geodp").slices) == ["mon/r", "tue/r"]


SIGNED_JOB = """
[parameters]
site = ""
query = ""
input = "points.csv"
zones = "z.gpkg"

[build]
inputs = "$site/$input?$query"
dataset = "$site/trips.csv?$query"
region = "$site/z.gpkg?$query"
output = "out/a.geodp"
epsilon = 1
unit = "row"
depth = 3

[[query]]
regions = "$site/$zones?$query"
output = "out/q.csv"
"""


def test_a_job_keeps_no_secret_of_a_url_and_outlives_a_new_one(web, points, cli, tmp_path):
    ZONES.to_file(tmp_path / "z.gpkg")
    (job := tmp_path / "job.toml").write_text(SIGNED_JOB)

    def run(secret, *more):
        site = web.url.replace("//", f"//me:{secret}@")
        status, out, err = cli("run", job, f"site={site}", f"query=token={secret}", *more)
        assert secret not in out + err
        return status, err

    assert run("hunter2", "--dry-run")[0] == 0
    assert run("hunter2", "input=gone.csv")[0] == run("hunter2", "zones=gone.gpkg")[0] == 2
    assert run("hunter2")[0] == 0
    kept = [*(tmp_path / "out").iterdir(), Ledger().path]
    assert not any(b"hunter2" in path.read_bytes() for path in kept)
    status, err = run("hunter3")  # So the receipt's digests do not depend on the secret.
    assert status == 0
    assert "nothing to spend" in err
