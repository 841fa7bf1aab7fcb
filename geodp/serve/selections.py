"""The slices that a request asks for, and their tiles, kept for the next request."""

import gzip
import threading
from functools import cached_property, lru_cache
from typing import cast

import numpy as np
from pydantic import BaseModel, Field

from geodp.api.release import Release
from geodp.domain.axes.selection import select_labels
from geodp.export.options import Options, check_drawing
from geodp.export.tables.lines import drawing_of
from geodp.export.tables.tiler import MOST_LINES, ZoneTiler
from geodp.export.tiles.mercator import Tile
from geodp.export.tiles.tiler import PNG_PIXELS, Tiler
from geodp.release.density_map import DensityMap

_SELECTIONS = 8
_DENSITY_TILES = 256
_TILES = 2048
"""A tile seldom takes more than 100 KB once compressed."""


class SliceQuery(BaseModel):
    slices: list[str] = Field(
        [],
        description="The slices to add up: repeated, or with commas between. By default, all.",
    )


class Selections:
    """A release, with caches of its choices of slices and their tiles. Threads may share one."""

    def __init__(self, release: Release) -> None:
        self.whole = release
        self._making = threading.Lock()
        self._part = lru_cache(_SELECTIONS)(self._make_part)
        self._part_tiler = lru_cache(_SELECTIONS)(self._make_tiler)
        self.densities = lru_cache(_DENSITY_TILES)(self._make_densities)
        self.tile = lru_cache(_TILES)(self._make_tile)

    @cached_property
    def whole_tiler(self) -> Tiler:
        """Of a map."""
        return Tiler(cast(DensityMap, self.whole.content))

    def release(self, query: SliceQuery) -> Release:
        if not query.slices:
            return self.whole
        choice = query.slices[0] if len(query.slices) == 1 else query.slices
        return self._part(frozenset(select_labels(self.whole.manifest, choice)))

    def tiler(self, labels: tuple[str, ...], measure: str | None = None) -> Tiler | ZoneTiler:
        if labels == self.whole.slices and not (self.whole.manifest.zones or measure):
            return self.whole_tiler
        # A map asks for a dozen tiles at once, and only one request should do this work.
        with self._making:
            return self._part_tiler(labels, measure)

    def _make_part(self, labels: frozenset[str]) -> Release:
        return Release(self.whole.content.select(labels))

    def _make_tiler(self, labels: tuple[str, ...], measure: str | None) -> Tiler | ZoneTiler:
        content = (self._part(frozenset(labels)) if labels else self.whole).content
        check_drawing(content.manifest, options := Options(measure=measure))
        if not isinstance(content, DensityMap):
            return ZoneTiler(drawing_of(content, options, MOST_LINES))
        tiler = Tiler(content, self.whole_tiler.surface.scale_for(len(labels)))
        _ = tiler.surface.shades
        return tiler

    def _make_densities(self, labels: tuple[str, ...], z: int, x: int, y: int) -> bytes:
        """Each pixel's shade per km², as float32 with only the digits that a colour can show."""
        shades = cast(Tiler, self.tiler(labels)).view.densities(Tile(z, x, y), PNG_PIXELS)
        return ((shades.astype("<f4").view("<u4") + np.uint32(1 << 17)) >> 18 << 18).tobytes()

    def _make_tile(
        self, labels: tuple[str, ...], measure: str | None, z: int, x: int, y: int, vector: bool
    ) -> bytes:
        """A PNG, or a gzipped vector tile; no bytes for a vector tile with nothing in it."""
        if not vector:
            return self.tiler(labels, measure).png(z, x, y)
        tile = self.tiler(labels, measure).vector(z, x, y)
        return tile and gzip.compress(tile, 3, mtime=0)
