"""The build of a table on zones: every entry is measured once, with all that is left."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING

from geodp.builder.bound_selection import ChosenLimit, choose_limit
from geodp.builder.manifest import manifest_of
from geodp.builder.people_tables import measure_in_tiers
from geodp.builder.survey import look_at_units
from geodp.builder.zoning import prepare_zones
from geodp.domain.axes.product import Axes
from geodp.domain.axes.slices import Slices
from geodp.domain.errors import GeodpError
from geodp.domain.job import Job
from geodp.inference.tables import estimate_table
from geodp.memory import ENTRY_BYTES, VALUED_ENTRY_BYTES, check_cells_fit
from geodp.release.zone_table import ZoneTable
from geodp.trusted.curator import Curator

if TYPE_CHECKING:
    from geodp.builder.public import PublicInputs

log = logging.getLogger("geodp")


class TableBuild:
    """A job on zones whose options, headers and zones are checked, and whose rows are unread."""

    def __init__(self, curator: Curator, job: Job, public: "PublicInputs") -> None:
        self._curator, self._job, self._public = curator, job, public
        if curator.is_input([job.zoning.zones]):
            raise GeodpError(
                "--zones holds the private input itself, and would be published without "
                "protection. Use zones that are already public."
            )
        slices = Slices.parse(job.slicing, job.reading.timezone)
        count = len(slices.labels) if slices else 1
        self._prepared = prepare_zones(job, curator.crs, public.mask, count)
        entries = len(self._prepared.zones) ** (1 + job.zoning.flows) * count
        size = ENTRY_BYTES if job.measuring.value is None else VALUED_ENTRY_BYTES
        check_cells_fit(entries, size, "Use fewer, larger zones or fewer slices.", "entries")
        self._axes = Axes(self._prepared.lattice, slices, self._prepared.lookup, job.zoning.flows)

    def release(self) -> ZoneTable:
        curator, job, zones = self._curator, self._job, self._prepared.zones
        if cut := self._prepared.cut:
            log.warning(
                "Warning: %s of the zones lie partly or wholly outside the area that is counted. "
                "Only rows inside it count, and a zone wholly outside has no figures.",
                f"{cut:,}",
            )
        measure = job.measuring.measure
        curator.read(self._axes, measure, self._public.mask)
        look, rows = look_at_units(curator, job)
        protection = job.protection
        if rows and rows.clear and not (protection.max_points or protection.kept_only):
            measured, limit = measure_in_tiers(curator, rows, self._axes, measure)
        else:
            limit = choose_limit(curator, rows, protection) if rows else ChosenLimit()
            # A limit that the user gave keeps whole rows, as on a map.
            sampled = not rows or (protection.max_points is not None and measure.count == "rows")
            table = curator.table("table", curator.remaining, replace(limit.bound, sampled=sampled))
            total = None if rows else (float(look.kept[0][0]), float(look.kept[1][0]))
            measured = replace(table, total=total)
        manifest = manifest_of(job, self._axes, curator, look, self._public.names)
        manifest = replace(manifest, mechanism="table", zones=len(zones), flows=job.zoning.flows)
        estimate = estimate_table(measured, zones.centres(manifest.lattice), zones.covered)
        manifest = limit.recorded(manifest, estimate.counts.sum(), job.protection.kept_only)
        return ZoneTable(manifest, zones, estimate, measured)
