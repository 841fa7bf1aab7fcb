"""All that the served page and the static one share: ``map.json`` and the files beside it."""

import hashlib
import json
from dataclasses import replace
from functools import cached_property

import numpy as np
import shapely

from geodp.accounting.estimand import counted_fields, counted_words, noun, value_words
from geodp.accounting.statement import disclosure, plain_words
from geodp.domain.axes.lattice import Lattice
from geodp.domain.bounds import Bounds
from geodp.domain.manifest import Manifest
from geodp.export.drawing.scale import ramp
from geodp.export.drawing.surface import Surface
from geodp.export.tiles.mercator import MAX_LATITUDE
from geodp.export.webmap.appearance import Appearance
from geodp.export.webmap.backdrop import backdrop, own_outlines
from geodp.export.webmap.coasts import deepest_zoom
from geodp.export.webmap.covered import coverage
from geodp.export.webmap.factors import clock, factors
from geodp.export.webmap.geojson import Json, encoded
from geodp.export.webmap.zones import zone_coverage, zone_layer
from geodp.geometry.extents import lonlat_extent
from geodp.release.density_map import DensityMap
from geodp.release.zone_table import ZoneTable

LEVEL = 0.95
"""The confidence of every interval on the page."""
STRICT_LEVEL = (1 + LEVEL) / 2
"""That of a table's narrowest intervals, where two make a change; see release/change.py."""

_MOST_ROWS = 250_000
"""Of a table that is offered whole, as well as one view at a time."""
_OUTLIERS = 0.001
"""The share of the points that the first view may leave out on each side."""


class WebMap:
    """The page for one release.

    Attributes
    ----------
    description
        The contents of ``map.json``, but for where the figures come from.
    files
        The page, its assets, and the privacy statement, by relative path.
    """

    def __init__(self, shown: Surface | ZoneTable, appearance: Appearance) -> None:
        content = shown.release if isinstance(shown, Surface) else shown
        manifest = content.manifest
        manifest = replace(manifest, about=manifest.about.updated(appearance.about))
        self._shown = shown
        self.outlines, self._extent = own_outlines(appearance.outlines), _extent(manifest.lattice)
        self.description: Json = _words(manifest) | {
            "fingerprint": fingerprint(content),
            "factors": factors(manifest),
            "extent": self._extent,
            "colours": [f"#{bytes(rgb).hex()}" for rgb in ramp(9)],
            "coastZoom": deepest_zoom(self._extent),
            "streets": appearance.streets and vars(appearance.streets),
        }
        summary = manifest.about.description or self.description["statement"]
        self.files = appearance.files(self.description["title"], summary, disclosure(manifest))
        if isinstance(shown, Surface):
            own = {"view": _view(shown), "coverage": coverage(shown.release)}
            self.description |= own | {"totals": shown.slice_totals, "pooling": _pooling(shown)}
        else:
            self.description |= _of_table(shown) | {"view": self._extent}

    @cached_property
    def zones(self) -> bytes | None:
        """``zones.json``, for a table."""
        return encoded(zone_layer(self._shown)) if isinstance(self._shown, ZoneTable) else None

    @cached_property
    def backdrop(self) -> bytes:
        """``backdrop.json``, which takes a second or more to make."""
        return backdrop(self._extent, self.outlines)


def fingerprint(content: DensityMap | ZoneTable) -> str:
    """A name for a release's figures, made from public facts alone."""
    digest = hashlib.sha256(json.dumps(content.manifest.to_json()).encode())
    if isinstance(content, ZoneTable):
        arrays = [content.estimates.counts, content.measurements.parts, content.zones.covered]
    else:
        arrays = [array for tree in content.estimates for array in (tree.rects, tree.counts)]
        arrays += [content.profiles.shares] if content.profiles else []
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]


def _words(manifest: Manifest) -> Json:
    about, counted = manifest.about, noun(manifest)
    axis = manifest.slice_axis
    facts = {
        "Period": about.period,
        "Source": about.source,
        "Figures": f"Estimated numbers of {counted}. {value_words(manifest)}".strip(),
        "Limit": counted_words(manifest),
        "Time zone": axis and axis.timezone,
    }
    return {
        "title": about.title or f"Map of {counted}",
        "subtitle": " · ".join(filter(None, [about.period, about.source])),
        "description": about.description,
        "facts": {name: fact for name, fact in facts.items() if fact},
        "noun": counted,
        "value": manifest.value,
        "valueRange": manifest.value_range,
        "statement": plain_words(manifest),
        "guarantee": f"{manifest.budget} for {manifest.unit}",
        "counted": counted_fields(manifest),
        "rescaled": manifest.rescaled,
        "per": manifest.unit.per,
        "level": LEVEL,
        "clock": clock(manifest),
        "timezone": axis and axis.timezone,
    }


def _of_table(table: ZoneTable) -> Json:
    dimension = shapely.get_dimensions(table.zones.layer.geometry.to_numpy()).max()
    return {
        "zones": True,
        "marks": ("points", "lines", "areas")[dimension],
        "coverage": zone_coverage(table),
        "flows": table.manifest.flows,
        "addsUp": table.manifest.count != "people",
        "wholeTable": "table.csv" if table.estimates.counts.size <= _MOST_ROWS else None,
    }


def _pooling(surface: Surface) -> Json | None:
    """How slices that were estimated together divide the total, on which a change depends."""
    if (profiles := surface.release.profiles) is None:
        return None
    return {"sliceCount": profiles.slice_count, "shares": profiles.shares[0].tolist()}


def _extent(lattice: Lattice) -> Bounds:
    west, south, east, north = lonlat_extent(lattice)
    south, north = np.clip([south, north], -MAX_LATITUDE, MAX_LATITUDE).tolist()
    return Bounds(west, south, east, north)


def _view(surface: Surface) -> Bounds:
    """Longitudes and latitudes around nearly all that is drawn."""
    lattice, (rects, counts) = surface.lattice, surface.shades.cells
    if (drawn := counts > 0).any():
        shares = (_OUTLIERS, _OUTLIERS, 1 - _OUTLIERS, 1 - _OUTLIERS)
        rect = [
            np.quantile(edges, share, weights=counts[drawn], method="inverted_cdf")
            for edges, share in zip(rects[drawn].T, shares, strict=True)
        ]
        box = lattice.to_map(np.array(rect))
        if lattice.geographic:
            box[::2] -= 360 * (box[::2] > 360)
            box[1::2] = box[1::2].clip(-90, 90)
        lattice = replace(lattice, bounds=Bounds(*box.tolist()))
    return _extent(lattice)
