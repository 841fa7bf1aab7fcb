"""The publisher's choices for the page, and the page's own files."""

import html
import importlib.util
import re
from dataclasses import dataclass
from pathlib import Path
from string import Template

from geodp.domain.errors import GeodpError

_PAGE = Path(__file__).with_name("page")
# MapLibre's licence wants its copyright notice beside each copy, and the Python package lacks it.
_NOTICE = Path(__file__).with_name("maplibre-gl.LICENSE.txt")
# Strict, because the origin goes into the content security policy.
_ORIGIN = re.compile(r"https?://[a-z0-9-]+(\.[a-z0-9-]+)*(:[0-9]{1,5})?(?=/)", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Appearance:
    """The heading, and the address and credit of a base map. All are shown as plain text."""

    title: str | None = None
    basemap: str | None = None
    attribution: str | None = None

    def __post_init__(self) -> None:
        if self.basemap is None:
            return
        # Addresses written for Leaflet also name a server and a pixel ratio.
        url = self.basemap.strip().replace("{s}", "a").replace("{r}", "{ratio}")
        if not (_ORIGIN.match(url) and all(f"{{{axis}}}" in url for axis in "zxy")):
            raise GeodpError(
                "--basemap takes the address of raster tiles, such as "
                f"https://tiles.example.org/{{z}}/{{x}}/{{y}}.png, not {self.basemap!r}."
            )
        object.__setattr__(self, "basemap", url)

    @property
    def policy(self) -> str:
        """A content security policy that admits the page's own files and the base map alone."""
        origin = _ORIGIN.match(self.basemap or "")
        sources = f"'self' {origin[0]}" if origin else "'self'"
        return (
            f"default-src 'none'; script-src 'self'; style-src 'self'; connect-src {sources}; "
            f"img-src {sources} data: blob:; worker-src blob:; base-uri 'none'; form-action 'none'"
        )

    def files(self) -> dict[str, bytes]:
        """The page and its assets, by relative path."""
        # Importing the package would load its notebook widgets.
        package = importlib.util.find_spec("maplibre")
        assert package is not None
        library = [*Path(str(package.origin)).with_name("srcjs").glob("maplibre-gl.*"), _NOTICE]
        assets = [*library, *(p for p in _PAGE.iterdir() if p.suffix in (".js", ".css", ".svg"))]
        page = Template((_PAGE / "index.html").read_text("utf-8")).substitute(
            title=html.escape(self.title or "Private map"), policy=self.policy
        )
        files = {f"assets/{path.name}": path.read_bytes() for path in sorted(assets)}
        return {"index.html": page.encode(errors="replace"), **files}
