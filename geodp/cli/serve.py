"""``geodp serve``."""

import threading
import webbrowser

from geodp.location import location


def serve(
    release: str,
    /,
    *,
    port: int = 8000,
    open: bool = False,
    slices: str | None = None,
    title: str | None = None,
    basemap: str | None = None,
    attribution: str | None = None,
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
    title
        The map's heading. The file's name if left out.
    basemap
        The URL of raster tiles to draw beneath the counts, with {z}, {x} and {y}. Without it
        the map makes no request to any other site.
    attribution
        The credit that the base map asks for.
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
    from geodp.serve import listen
    from geodp.serve.app import create_app

    opened = open_release(release)
    with listen.bind(host, port) as listener:
        app = create_app(
            opened if slices is None else opened.select(slices),
            title=title or location(release).stem,
            basemap=basemap,
            attribution=attribution,
            allow_hosts=(host, *allow_host),
            cors=cors,
        )
        url = listen.address(listener)
        print(
            f"Map    {url}/\nAPI    {url}/docs\nTiles  {url}/tiles/{{z}}/{{x}}/{{y}}.mvt or .png\n"
            "Press Ctrl-C to stop.",
            flush=True,
        )
        if open:
            # A browser in a terminal holds the call until it is closed.
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        listen.server(app, root_path).run([listener])
