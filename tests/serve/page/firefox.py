"""Debian's Firefox, driven by its own Marionette protocol, since Playwright needs a patched one."""

import base64
import io
import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager
from urllib.parse import parse_qs

import numpy as np
from PIL import Image

from tests.serve.page.visit import warm

PREFERENCES = {
    "marionette.port": 0,
    "webgl.force-enabled": True,
    # Firefox asks for nothing beyond this machine.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
}
PATIENCE = 120


class Firefox:
    def __init__(self, stream):
        self.stream = stream
        self._read()
        self.send("NewSession", timeouts=dict.fromkeys(("implicit", "script"), PATIENCE * 1000))

    def _read(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self._read()
        assert error is None, error["message"]
        return result.get("value")

    def find(self, selector):
        (name,) = self.send("FindElement", using="css selector", value=selector).values()
        return name

    def open(self, url):
        self.send("Navigate", url="about:blank")
        self.send("Navigate", url=url)
        self.settle()

    def settle(self):
        self.find("body:has(#map[aria-busy=false]) #answer[aria-busy=false]")

    def text(self, selector):
        return self.send("GetElementText", id=self.find(selector))

    def part(self, key, awaited):
        """A part of the address, once some text is in it."""
        script = """const [awaited, done] = arguments;
            setInterval(() => location.hash.includes(awaited) && done(location.hash), 50);"""
        address = self.send("ExecuteAsyncScript", script=script, args=[awaited])
        return parse_qs(address)[key][0]

    def warm(self):
        self.settle()
        shot = base64.b64decode(self.send("TakeScreenshot"))
        return warm(np.array(Image.open(io.BytesIO(shot)), float))

    def click(self, selector):
        self.send("ElementClick", id=self.find(selector))
        self.settle()

    def drag(self, start, end):
        moves = [{"type": "pointerMove", "x": x, "y": y} for x, y in (start, end)]
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        mouse = {"type": "pointer", "id": "mouse", "actions": [moves[0], down, moves[1], up]}
        self.send("PerformActions", actions=[mouse])
        self.settle()


@contextmanager
def firefox(program, profile):
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});" for k, v in PREFERENCES.items())
    (profile / "user.js").write_text("\n".join(lines))
    size = ["--width", "900", "--height", "600"]
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile, *size]
    # With no display, WebGL needs Mesa's EGL.
    headless = os.environ | {"MOZ_WEBGL_FORCE_EGL": "1", "EGL_PLATFORM": "surfaceless"}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=headless) as process:
        try:
            port, deadline = profile / "MarionetteActivePort", time.monotonic() + PATIENCE
            while not (port.exists() and port.read_text()) and time.monotonic() < deadline:
                time.sleep(0.1)
            address = ("127.0.0.1", int(port.read_text()))
            with socket.create_connection(address) as link, link.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.terminate()
