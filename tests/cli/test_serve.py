import signal
import socket
import subprocess
import sys

import httpx
import pytest

import geodp
from geodp.cli import main


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("serve") / "pickups.geodp"
    trips = geodp.sample.city_trips(2000)
    geodp.privatize(trips, bounds=geodp.sample.BOUNDS, epsilon=1, unit="row").save(path)
    return path


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_it_serves_on_loopback_and_stops_quietly_on_ctrl_c(path):
    command = [sys.executable, "-m", "geodp", "serve", path, "--port", "0"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background would hand down an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            url = process.stdout.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            assert "<h1>pickups</h1>" in httpx.get(url, trust_env=False, timeout=120).text
        finally:
            process.send_signal(signal.SIGINT)
        (note,) = process.communicate()[1].splitlines()
        assert note.startswith("Note: before you publish the page")
    assert process.returncode == 130


def refusal(capsys, *arguments):
    with pytest.raises(SystemExit, match="2"):
        main(["serve", *map(str, arguments)])
    return capsys.readouterr().err


def test_a_port_in_use_is_named(path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is in use" in refusal(capsys, path, "--port", port)


@pytest.mark.parametrize(
    ("option", "value"),
    [("--port", 70000), ("--host", " "), ("--basemap", "x"), ("--cors", "x"), ("--slices", "a")],
)
def test_bad_options_are_named(path, capsys, option, value):
    free_port = [] if option == "--port" else ["--port", 0]
    assert option in refusal(capsys, path, option, value, *free_port)


def test_raw_points_are_never_served(tmp_path, capsys):
    (tmp_path / "trips.csv").write_text("lon,lat\n1,2\n")
    assert "release" in refusal(capsys, tmp_path / "trips.csv", "--port", 0)
