"""``geodp serve``."""

import threading
import webbrowser
from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

from geodp.domain.about import About
from geodp.location import location


def serve(
    release: str,
    /,
    *,
    port: int = 8000,
    open: bool = False,
    slices: str | None = None,
    about: Annotated[About | None, Parameter(name="*")] = None,
    basemap: str | None = None,
    attribution: str | None = None,
    outlines: str | None = None,
    host: str = "127.0.0.1",
    allow_host: tuple[str, ...] = (),
    cors: tuple[str, ...] = (),
    root_path: str = "",
) -> None:
    """Serve a web map, a query API and XYZ tiles. No request costs any privacy.

    Parameters
    ----------
    release
        A file made by `geodp build`.
    port
        8000 if left out; 0 takes any free port.
    open
        Open the map in a browser.
    slices
        Serve only these slices, with commas between them.
    basemap
        The street map that visitors can switch on, by its name in xyzservices; OpenStreetMap if
        left out. The address of raster tiles, with {z}, {x} and {y}, is shown from the start.
        Or `none`.
    attribution
        The credit that those tiles ask for.
    outlines
        A file of public polygons or lines to draw and name, such as districts.
    host
        The address to listen on. 127.0.0.1 if left out; 0.0.0.0 lets other machines in.
    allow_host
        A name by which clients reach this machine, such as maps.example.org. May be repeated.
    cors
        A site whose pages may use the API and tiles, such as https://example.org, or "*" for
        all. May be repeated.
    root_path
        The path under which a reverse proxy shows this server, such as /pickups.
    """
    from geodp.api.release import open_release
    from geodp.export.webmap.appearance import ask_for_words
    from geodp.serve import listen
    from geodp.serve.app import create_app

    opened, about = open_release(release), about or About()
    words = opened.manifest.about.updated(about)
    with listen.bind(host, port) as listener:
        app = create_app(
            opened if slices is None else opened.select(slices),
            **(asdict(about) | {"title": words.title or location(release).stem[:200]}),
            basemap=basemap,
            attribution=attribution,
            outlines=outlines,
            allow_hosts=(host, *allow_host),
            cors=cors,
        )
        url = listen.address(listener)
        ask_for_words(words)
        print(
            f"Map    {url}/\nAPI    {url}/docs\nTiles  {url}/tiles/{{z}}/{{x}}/{{y}}.mvt or .png\n"
            "Press Ctrl-C to stop.",
            flush=True,
        )
        if open:
            # A browser in a terminal holds the call until it is closed.
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        listen.server(app, root_path).run([listener])
