"""Messages hold no secret from a URL, and no name of a file that the user did not type."""

import functools
import gzip
import http.server
import os
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import fsspec
import pytest
from fsspec.implementations.ftp import FTPFileSystem
from fsspec.implementations.memory import MemoryFileSystem

from geodp.accounting import Ledger
from geodp.domain.errors import GeodpError
from geodp.domain.urls import redacted
from geodp.sources.search import find_files

COMMON = "-o out.geodp --overwrite --epsilon 1 --unit row --bounds 1 1 2 2 --depth 2"
BUILD = [*COMMON.split(), "--mechanism", "identity"]
GOOD = b"lon,lat\n1.5,1.5\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("people/who=alice").mkdir(parents=True)
    Path("people/bob.csv").write_bytes(GOOD)


@pytest.mark.parametrize("inputs", ["people", "people/**/*.csv", "shell", "people.zip"])
@pytest.mark.parametrize(
    "content",
    [b"name,age\nx,1\n", b"PAR1\x15 and no more", gzip.compress(GOOD * 900_000)[:-20]],
    ids=["header", "footer", "rows"],
)
def test_a_damaged_file_is_named_on_a_terminal_and_by_inspect_only(
    inputs, content, cli, monkeypatch
):
    Path("people/who=alice/alice.csv").write_bytes(content)
    files = sorted(Path("people").rglob("*.csv"))
    with zipfile.ZipFile("people.zip", "w") as archive:
        for file in files:
            archive.write(file)
    inputs = {"shell": files, "people.zip": [inputs, "--layer", "*.csv"]}.get(inputs, [inputs])
    inputs += ["--x", "lon", "--y", "lat"]
    status, *said = cli("build", *inputs, *BUILD)
    assert (status, "alice" in str(said)) == (2, False)
    with monkeypatch.context() as patch:
        patch.setattr(sys.stderr, "isatty", lambda: True)
        assert "alice.csv" in cli("build", *inputs, *BUILD)[2].partition("NOT private:")[2]
    if len(content) < 100:
        assert "alice.csv" in cli("inspect", *inputs)[2]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda at: os.mkfifo(at / "alice.csv"),
        lambda at: (at / "alice.csv").symlink_to("alice-gone"),
        lambda at: [(at / name).touch() for name in ("alice.csv", "alice.csv.gz")],
        lambda at: [(at / name).touch() for name in ("alice.csv", "alice.gpx")],
    ],
)
def test_refusals_of_a_search_name_no_file(spoil, cli):
    spoil(Path("people/who=alice"))
    status, *said = cli("build", "people/*", *BUILD)
    assert (status, "alice" in str(said)) == (2, False)


def test_a_job_says_the_same_of_one_file_as_of_many(cli, tmp_path):
    job = "[build]\ninputs='people'\noutput='o.geodp'\nepsilon=1\nunit='row'\nbounds=[1,1,2,2]\n"
    Path("job.toml").write_text(job + "depth=2\nmechanism='identity'")
    status, *said = cli("run", "job.toml")
    assert (status, "Spent so far on the input: ε = 1" in said[1]) == (0, True)
    assert "bob" not in str(said) + Path(".o.geodp.job").read_text()


@pytest.mark.parametrize(
    "url",
    [
        "https://me:hunter2@host.invalid/a.csv",
        "https://hunter2@host.invalid/a.csv",
        "ftp://me:a/hunter2 b@hunter2@host.invalid/a.csv",
        "ftp://me:12hunter2#?@host.invalid/a.csv",
        "https://host.invalid:8/a.csv?sig=a/hunter2&b=me@hunter2",
        "/jobs/https:/me:hunter2@host.invalid/a.csv?hunter2",
        "simplecache::s3://key:hunter2@host.invalid/a.csv#token=hunter2",
        "me:hunter2@host.invalid:8786",
    ],
)
def test_errors_lose_the_secrets_of_urls(url):
    message = str(GeodpError(f"Cannot open {url}: gone. Check it."))
    assert "hunter2" not in message
    assert "host.invalid" in message
    assert message.endswith(": gone. Check it.")


def test_other_text_is_left_alone():
    text = "abfs://box@acct.dfs.core.windows.net/a, tcp://host:8786, C:/a?b or me@host? 12:30."
    assert redacted(text) == text


@pytest.fixture
def site(tmp_path):
    pytest.importorskip("aiohttp")

    class Quiet(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    handler = functools.partial(Quiet, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://me:hunter2@127.0.0.1:{server.server_port}"
        server.shutdown()


def test_no_option_prints_a_secret(site, cli):
    gone, good = (f"{site}/people/{name}.csv?k=hunter2/x" for name in ("gone", "bob"))
    Path("job.toml").write_text(f"[build]\ninputs='{gone}/$nope'")
    for arguments in [
        ["build", gone, *BUILD],
        ["build", good, *BUILD, "--x", "nope", "--y", "lat"],
        ["build", good, *BUILD, "--dataset", good],
        ["build", "nope://me:hunter2@host/a.csv", *BUILD],
        ["build", "people", *BUILD[2:], "-o", gone],
        *(["build", "people", *BUILD, name, gone] for name in ("--region", "--prior", "--crs")),
        ["build", "people", *BUILD, "--scheduler", "nope://me:hunter2@127.0.0.1"],
        ["info", gone],
        ["info", "out.geodp", gone],
        ["run", "job.toml"],
        ["ledger", "cap", gone, "--epsilon", 1],
        ["ledger", "uncap", f"{site}/other"],
        ["ledger"],
    ]:
        said = "".join(cli(*arguments)[1:])
        assert said
        assert "hunter2" not in said, arguments
    assert b"hunter2" not in Ledger().path.read_bytes()


def test_library_logs_and_crashes_print_no_secret():
    code = """
import logging, warnings, geodp.cli, geodp.cli.mechanisms as command
def crash():
    try:
        raise OSError("ftp://me:hunter" + "2@host")
    except OSError as error:
        logging.getLogger("library").exception("Failed: %s", error)
        warnings.warn(str(error))
        raise
command.mechanisms = crash
geodp.cli.main()"""
    said = subprocess.run([sys.executable, "-c", code, "mechanisms"], capture_output=True).stderr
    assert said.count(b"ftp://***@host") == 4
    assert b"hunter2" not in said


def test_two_hosts_with_one_path_are_two_files(monkeypatch):
    class Server(MemoryFileSystem):
        """Has FTP's paths, which leave out the host, and opens no connection."""

        protocol = "ftp"
        _strip_protocol = FTPFileSystem._strip_protocol

    monkeypatch.setitem(sys.modules["fsspec.registry"]._registry, "ftp", Server)
    fsspec.filesystem("ftp").pipe("/hosts/a.csv", GOOD)
    urls = ["ftp://one/hosts/a.csv", "ftp://me:pw@ONE:21/hosts", "ftp://two/hosts/*.csv"]
    places = [file.places for file in find_files(urls)]
    assert places == [["ftp://one/hosts/a.csv"], ["ftp://two/hosts/a.csv"]]
