"""The content of a release that is a table on zones."""

import os
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from geodp.domain.arrays import Floats
from geodp.domain.axes.lattice import Lattice
from geodp.domain.errors import GeodpError
from geodp.domain.manifest import Manifest
from geodp.domain.measurements import NoisyTable
from geodp.geometry.zones.listing import Overlaps, Zones
from geodp.release.answer import Answer
from geodp.release.coverage import Coverage
from geodp.release.queries.answering import is_geometry
from geodp.release.queries.columns import with_columns
from geodp.release.queries.shapes import as_polygons, is_one_region
from geodp.release.stored_tables import write_table
from geodp.release.table_estimate import FEWEST_FOR_A_MEAN, Sums, TableEstimate, scaled_up

if TYPE_CHECKING:
    import geopandas
    import pandas

Figures = dict[str, Floats]
"""``count``, ``low`` and ``high`` and, with a value, those of its ``sum`` and its ``mean``."""

_WHOLE = 1 - 1e-4  # The rest of a region is slivers between redrawn borders.


class ZoneTable:
    """An estimate for each slice and zone, or each slice, origin and destination.

    Regions get the sum of the slices. In a table of flows, they get the trips that start there.
    Users hold it inside a :class:`geodp.Release`, which documents the methods that the two share.
    """

    def __init__(
        self, manifest: Manifest, zones: Zones, estimates: TableEstimate, measurements: NoisyTable
    ) -> None:
        self.manifest, self.zones = manifest, zones
        self.estimates, self.measurements = estimates, measurements

    @property
    def lattice(self) -> Lattice:
        return self.manifest.lattice

    @property
    def slices(self) -> tuple[str, ...]:
        return self.manifest.slices

    @property
    def size(self) -> int:
        """The number of entries."""
        return self.estimates.counts.size

    @property
    def total(self) -> float:
        """The estimated number of rows in all zones."""
        self._refuse_adding_people(self.estimates.counts.size > 1)
        counts = self.estimates.counts.sum(dtype=float, keepdims=True).ravel()
        return float(scaled_up(counts, (counts, counts), counts, counts, 0.5, self.manifest)[0][0])

    def select(self, wanted: Collection[str]) -> "ZoneTable":
        """The table of the slices with exactly these labels."""
        chosen = [position for position, label in enumerate(self.slices) if label in wanted]
        manifest = self.manifest.of_slices([self.slices[i] for i in chosen])
        # Slices that follow one another need no copy of the entries.
        is_run = chosen and chosen[-1] - chosen[0] < len(chosen)
        index: Any = slice(chosen[0], chosen[-1] + 1) if is_run else chosen
        return ZoneTable(
            manifest,
            self.zones,
            self.estimates.of_slices(index),
            self.measurements.of_slices(index),
        )

    def table(self, level: float = 0.95) -> "pandas.DataFrame":
        """One row for each entry: by zone, or origin and destination, and then by slice."""
        return self.tidy(self.entries(level))

    def tables(self, rows: int) -> Iterator["pandas.DataFrame"]:
        """:meth:`table` in parts of about so many rows."""
        for part in self.runs(rows):
            yield self.tidy(self.summed((), at=(part,)), part.start)

    def runs(self, entries: int) -> list[slice]:
        """Runs of zones, or of origins, that each have about so many entries."""
        step = max(entries * len(self.zones) // self.size, 1)
        return [slice(start, start + step) for start in range(0, len(self.zones), step)]

    def tidy(self, figures: Figures, first_zone: int = 0) -> "pandas.DataFrame":
        """Rows for the figures of a run of zones or origins: entries, or their sums over slices."""
        import pandas as pd

        sliced = figures["count"].ndim == self.estimates.counts.ndim
        arrays = {k: np.moveaxis(v if sliced else v[None], 0, -1) for k, v in figures.items()}
        shape = arrays["count"].shape
        *places, slices = np.indices(shape, np.int32).reshape(len(shape), -1)
        places[0] += first_zone
        names = ("origin", "destination") if self.manifest.flows else ("zone",)
        keys = {name: self.zones.ids.array.take(at) for name, at in zip(names, places, strict=True)}
        if self.slices and sliced:
            keys["slice"] = pd.array(self.slices).take(slices)
        return pd.DataFrame(keys | {name: array.ravel() for name, array in arrays.items()})

    def entries(self, level: float = 0.95) -> Figures:
        """The figures of each entry, by slice and place."""
        return self.summed((), level)

    def summed(
        self, axes: tuple[int, ...], level: float = 0.95, at: tuple[Any, ...] = ()
    ) -> Figures:
        """The figures of sums along axes: 0 for slices, 1 for zones or origins, 2 for destinations.

        They are NaN for a zone that is not covered. ``at`` indexes the places to take.
        """
        counts, values, sums, covered = self._along(axes, at)
        figures = self._figures(counts, values, sums, level)
        return {name: np.where(covered, figure, np.nan) for name, figure in figures.items()}

    def by_zone(self, level: float = 0.95) -> Figures:
        """The figures of each zone, over all slices and destinations."""
        return self.summed(self._other_axes, level)

    def figures(self, regions: Any, level: float = 0.95) -> Figures:
        """The figures of each region; NaN for one that meets no zone.

        A zone that a region cuts gives it a share by area. The interval reaches from none of that
        zone's rows to all of them. A region that holds no whole zone is too fine to tell.
        """
        return self.figures_of(*self.placed(regions), level)

    def placed(self, regions: Any) -> tuple[Overlaps, Floats]:
        """Where regions meet the zones, and the share of each that is covered."""
        polygons = as_polygons(regions, self.lattice)
        pairs = self.zones.overlaps(polygons, self.lattice)
        covered = np.bincount(pairs.region, pairs.area, len(polygons)).astype(float)
        if not is_geometry(regions):  # Boxes were cut to the bounds.
            covered *= Coverage(replace(self.manifest, public_inputs=()), (), None).shares(regions)
        return pairs, covered

    def figures_of(self, pairs: Overlaps, covered: Floats, level: float) -> Figures:
        """:meth:`figures` for regions that are :meth:`placed`."""
        figures = self._of_overlaps(pairs, len(covered), level)
        estimate = figures["count"], figures["low"], figures["high"]
        too_fine = np.bincount(pairs.region, pairs.least, len(covered)) < 0.5
        answer = Answer.of(estimate, np.where(covered > _WHOLE, 1, covered), too_fine)
        return answer._asdict() | figures

    def answer(self, regions: Any, level: float = 0.95) -> Answer:
        """The estimate, with what a reader must know beside it."""
        figures, one = self.figures(regions, level), is_one_region(regions)
        return Answer(*(figures[name].item() if one else figures[name] for name in Answer._fields))

    def count(self, regions: Any) -> Any:
        """A float for one region, else an array."""
        return self.estimate(regions)[0]

    def estimate(self, regions: Any, level: float = 0.95) -> tuple[Any, Any, Any]:
        """Counts, and the low and high ends of their intervals."""
        count, low, high, *_ = self.answer(regions, level)
        return count, low, high

    def raster(self, x_edges: Any, y_edges: Any) -> Floats:
        """The counts between ascending edges in the release's CRS, with 0 where no zone is."""
        from geodp.geometry.grids import SquareGrid

        grid = SquareGrid(self.lattice.crs, np.asarray(x_edges, float), np.asarray(y_edges, float))
        return np.nan_to_num(self.count(grid.boxes)).reshape(len(grid.y_edges) - 1, -1)

    def to_geodataframe(self, level: float = 0.95) -> "geopandas.GeoDataFrame":
        """The zones as they were given, with their figures."""
        return with_columns(self.zones.layer, self.by_zone(level))

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the release to a file, whole or not at all."""
        write_table(path, self.manifest, self.zones, self.estimates, self.measurements, overwrite)

    @property
    def _other_axes(self) -> tuple[int, ...]:
        return (0, 2) if self.manifest.flows else (0,)

    @cached_property
    def _covered(self) -> Any:
        """By place: whether the zone is covered or, for a flow, both zones are."""
        inside = self.zones.covered
        return inside[:, None] & inside if self.manifest.flows else inside

    @cached_property
    def _zone_sums(self) -> tuple[Floats, Floats | None, Sums, Any]:
        return self._along(self._other_axes)

    def _along(
        self, axes: tuple[int, ...], at: tuple[Any, ...] = ()
    ) -> tuple[Floats, Floats | None, Sums, Any]:
        """Sums of the estimated counts, of the counts times positions, and of the noisy parts."""
        estimates, measured = self.estimates, self.measurements
        counts, inside = estimates.counts[:, *at], self._covered[*at, ...]
        terms = np.broadcast_to(inside, counts.shape).sum(axes)
        self._refuse_adding_people(terms.max(initial=0) > 1)
        parts = np.array([_dot(p[:, *at], inside, axes) * measured.step for p in measured.parts])
        values = None
        if estimates.positions is not None:
            values = _dot(counts, estimates.positions[:, *at], axes)
        counts = counts.sum(axes, dtype=float)
        return counts, values, Sums(parts, terms * measured.variance, measured.step == 1), terms > 0

    def _figures(self, counts: Floats, values: Floats | None, sums: Sums, level: float) -> Figures:
        manifest = self.manifest
        ends = sums.count_range(level)
        count, low, high = scaled_up(counts, ends, counts, np.ones(1), level, manifest)
        low, high = np.minimum(low.round(4), count), np.maximum(high.round(4), count)
        figures = {"count": count, "low": np.maximum(low, 0), "high": high}
        if values is None or manifest.value_range is None:
            return figures
        least, most = limits = manifest.value_range
        position = values / np.maximum(counts, 1e-300)
        mean = least + (most - least) * position
        ends = sums.value_range(limits, level)
        total, low, high = scaled_up(mean * counts, ends, counts, abs(mean), level, manifest)
        low = np.maximum(low, np.minimum(least * figures["low"], least * figures["high"]))
        high = np.minimum(high, np.maximum(most * figures["low"], most * figures["high"]))
        figures |= {"sum": total, "sum_low": low, "sum_high": high}
        ends = sums.position_range(level, manifest)
        return figures | {
            "mean": np.where(count >= FEWEST_FOR_A_MEAN, mean, np.nan),
            "mean_low": least + (most - least) * np.minimum(ends[0], position),
            "mean_high": least + (most - least) * np.maximum(ends[1], position),
        }

    def _of_overlaps(self, pairs: Overlaps, regions: int, level: float) -> Figures:
        counts, values, sums, _ = self._zone_sums
        touched = np.bincount(pairs.region, minlength=regions)
        self._refuse_adding_people(np.bincount(pairs.region, pairs.most > 0.5, 1).max() > 1)

        def added(of_zones: Floats, weights: Floats) -> Floats:
            return np.bincount(pairs.region, of_zones[pairs.zone] * weights, regions).astype(float)

        def figures_with(weights: Floats) -> Figures:
            parts = np.array([added(part, weights) for part in sums.parts])
            own = Sums(parts, added(sums.variance, weights**2), sums.whole)
            valued = None if values is None else added(values, weights)
            return self._figures(added(counts, weights), valued, own, level)

        figures, sure, all_ = map(figures_with, (pairs.share, pairs.least, pairs.most))
        figures["low"] = np.minimum(sure["low"], figures["count"])
        figures["high"] = np.maximum(all_["high"], figures["count"])
        if self.manifest.value_range is not None:
            _widen_for_cut_zones(figures, sure, all_["count"], self.manifest.value_range)
        return {name: np.where(touched > 0, figure, np.nan) for name, figure in figures.items()}

    def _refuse_adding_people(self, adding: Any) -> None:
        if adding and self.manifest.count == "people":
            raise GeodpError(
                "This release counts distinct people, which do not add up across zones or slices: "
                "one person can be in several. Export its table as .csv, or ask about one zone in "
                "one slice."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return ZoneTable, (self.manifest, self.zones, self.estimates, self.measurements)


def _dot(entries: Any, weights: Any, axes: tuple[int, ...]) -> Any:
    """``(entries * weights).sum(axes)``, without the memory for the product."""
    every = list(range(entries.ndim))
    kept = [axis for axis in every if axis not in axes]
    return np.einsum(entries, every, np.broadcast_to(weights, entries.shape), every, kept)


def _widen_for_cut_zones(
    figures: Figures, sure: Figures, most_rows: Floats, limits: tuple[float, ...]
) -> None:
    """The rows of cut zones that a region holds could have any values in the range."""
    least, most = limits
    unsure = np.where(most_rows > sure["count"] * (1 + 1e-9), figures["high"] - sure["low"], 0)
    share = unsure / np.maximum(unsure + sure["low"], 1e-300)
    for end, limit, outer in (("low", least, np.fmin), ("high", most, np.fmax)):
        total = sure[f"sum_{end}"] + unsure * outer(limit, 0)
        mean = sure[f"mean_{end}"] * (1 - share) + limit * share
        figures[f"sum_{end}"] = outer(total, figures["sum"])
        figures[f"mean_{end}"] = outer(mean, figures["mean"])
