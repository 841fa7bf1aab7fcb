"""The publisher's choices for the page, and the page's own files."""

import base64
import hashlib
import html
import importlib.util
import logging
from dataclasses import dataclass, fields
from pathlib import Path
from string import Template
from typing import Any

from geodp.domain.about import About
from geodp.domain.spelling import spelled
from geodp.export.webmap.coasts import licence
from geodp.export.webmap.streets import StreetMap

_PAGE = Path(__file__).with_name("page")
# MapLibre's licence wants its copyright notice beside each copy, and the Python package lacks it.
_NOTICE = Path(__file__).with_name("maplibre-gl.LICENSE.txt")
# Some hosts show a folder's page at its address with no slash, where relative links would break.
_BASE_SCRIPT = (
    r"if (!/\/(index)?$|\.html?$/.test(location.pathname)) document.head.append(Object.assign("
    'document.createElement("base"), {href: location.origin + location.pathname + "/"}))'
)


@dataclass(frozen=True)
class Appearance:
    """Words that replace the release's own, a street map, and a layer of outlines."""

    about: About
    streets: StreetMap | None
    outlines: Any = None

    @classmethod
    def of(
        cls,
        basemap: str | None = None,
        attribution: str | None = None,
        outlines: Any = None,
        **words: str | None,
    ) -> "Appearance":
        """From the options that ``geodp export`` and ``geodp serve`` share."""
        return cls(About(**words), StreetMap.parse(basemap, attribution), outlines)

    @classmethod
    def from_options(cls, options: object) -> "Appearance":
        names = ["basemap", "attribution", "outlines", *(field.name for field in fields(About))]
        return cls.of(**{name: getattr(options, name) for name in names})

    @property
    def policy(self) -> str:
        """A content security policy that admits the page's own files and the street map alone."""
        sources = f"'self' {self.streets.origin}" if self.streets else "'self'"
        digest = base64.b64encode(hashlib.sha256(_BASE_SCRIPT.encode()).digest()).decode()
        return (
            f"default-src 'none'; script-src 'self' 'sha256-{digest}'; style-src 'self'; "
            f"connect-src {sources}; img-src 'self' data: blob:; worker-src blob:; "
            "base-uri 'self'; form-action 'none'"
        )

    def files(self, title: str, summary: str, statement: str) -> dict[str, bytes]:
        """The page, its assets and the privacy statement, by relative path."""
        # Importing the package would load its notebook widgets.
        package = importlib.util.find_spec("maplibre")
        assert package is not None
        library = [*Path(str(package.origin)).with_name("srcjs").glob("maplibre-gl.*"), _NOTICE]
        assets = [*library, *(p for p in _PAGE.iterdir() if p.suffix in (".js", ".css", ".svg"))]
        page = Template((_PAGE / "index.html").read_text("utf-8")).substitute(
            title=html.escape(title),
            summary=html.escape(summary),
            policy=self.policy,
            base_script=_BASE_SCRIPT,
        )
        texts = {"index.html": page, "PRIVACY.md": f"{statement}\n"}
        texts |= {f"assets/{path.name}": path.read_text("utf-8") for path in sorted(assets)}
        texts["assets/gshhg.LICENSE.txt"] = licence()
        # A byte order mark overrules a host that declares another encoding.
        return {
            path: text.encode("ascii" if text.isascii() else "utf-8-sig")
            for path, text in texts.items()
        }


def ask_for_words(about: About) -> None:
    """Name the words that a page still lacks."""
    if flags := [f"--{each.name}" for each in fields(About) if each.name not in about.given]:
        request = (
            f"Note: before you publish the page, say what it shows with {', '.join(flags)}. "
            "Given to the build, such words stay with the release."
        )
        logging.getLogger("geodp").warning("%s", spelled(request))
