"""The street map that a visitor can switch on."""

import difflib
import re
from dataclasses import dataclass

from geodp.domain.errors import GeodpError

DEFAULT_PROVIDER = "OpenStreetMap.Mapnik"
# Strict, because the origin goes into the content security policy.
_ORIGIN = re.compile(r"https?://([a-z0-9-]+(\.[a-z0-9-]+)*)(:[0-9]{1,5})?(?=/)", re.IGNORECASE)


@dataclass(frozen=True)
class StreetMap:
    """Raster tiles from another site.

    Attributes
    ----------
    shown
        Whether it is on when the page opens, as it is when the publisher gives an address.
    """

    url: str
    origin: str
    host: str
    credit: str | None
    max_zoom: int
    shown: bool

    @classmethod
    def parse(cls, basemap: str | None, attribution: str | None) -> "StreetMap | None":
        """From the options: a provider's name in xyzservices, an address, or ``none``."""
        text = (basemap or DEFAULT_PROVIDER).strip()
        if text.lower() == "none":
            return None
        is_address = "/" in text
        if is_address:
            # Addresses written for Leaflet also name a server and a pixel ratio.
            url, credit, max_zoom = text.replace("{s}", "a").replace("{r}", "{ratio}"), None, 19
        else:
            url, credit, max_zoom = _provider(text)
            # A provider's terms ask for its own credit, whatever is added to it.
            attribution = attribution and f"{attribution} · {credit}"
        if not ((origin := _ORIGIN.match(url)) and all(f"{{{axis}}}" in url for axis in "zxy")):
            raise GeodpError(
                f"--basemap takes a provider's name, such as {DEFAULT_PROVIDER}; the address of "
                f"raster tiles, such as https://tiles.example.org/{{z}}/{{x}}/{{y}}.png; or none. "
                f"It cannot use {text!r}."
            )
        return cls(url, origin[0], origin[1], attribution or credit, max_zoom, is_address)


def _provider(name: str) -> tuple[str, str, int]:
    """The address, credit and deepest zoom of a provider that needs no key."""
    import xyzservices

    providers = xyzservices.providers
    try:
        provider = providers.query_name(DEFAULT_PROVIDER if _means_default(name) else name)
    except ValueError:
        close = difflib.get_close_matches(name, providers.flatten(), n=1)
        raise GeodpError(
            f"--basemap takes a provider's name, an address or none, and xyzservices has no "
            f"provider {name!r}. Try {close[0] if close else DEFAULT_PROVIDER}."
        ) from None
    if provider.requires_token() or provider.get("crs", "EPSG:3857") != "EPSG:3857":
        raise GeodpError(
            f"{provider.name} needs a key, or is not in Web Mercator. Choose another --basemap, or "
            "give its whole address, with a key that may be public, and --attribution."
        )
    credit = provider.attribution.replace("(C)", "©").replace(" -- ", " — ")
    return provider.build_url(), credit, provider.get("max_zoom", 19)


def _means_default(name: str) -> bool:
    return name.lower() in ("osm", "openstreetmap")
