"""The constants from which page/mathematics.js works out intervals, as the release does."""

from geodp.domain.manifest import Manifest
from geodp.export.webmap.description import LEVEL, STRICT_LEVEL
from geodp.export.webmap.geojson import Json
from geodp.release import profiles, slice_sums
from geodp.release.density_map import DensityMap
from geodp.release.intervals import quantile, spill_weight
from geodp.release.map_values import PART_VARIANCE, ROW_VARIANCE
from geodp.release.queries.traversal import PEAK_DEVIATIONS, WIDEST_STRIP
from geodp.release.rounding import STRIP_WEIGHT
from geodp.release.table_estimate import FEWEST_FOR_A_MEAN
from geodp.release.zone_table import ZoneTable


def map_terms(release: DensityMap) -> Json:
    rounding = release.rounding
    terms = _shared_terms(release.manifest) | {
        "side": release.lattice.side,
        "partVariance": PART_VARIANCE,
        "rowVariance": ROW_VARIANCE,
        "grid": rounding.cells.tolist(),
        "gridOrigin": [edge / rounding.spacing for edge in release.lattice.bounds[:2]],
        "onLine": STRIP_WEIGHT,
        "offLine": rounding.off_line,
        "inexact": rounding.is_inexact,
        "peakDeviations": PEAK_DEVIATIONS,
        "spillWeight": spill_weight(release.manifest),
        "widestStrip": WIDEST_STRIP,
    }
    if (shares := release.profiles) is None:
        rhos = slice_sums.correlations(release.estimates, release.manifest.mechanism)
        return terms | {"correlations": rhos}
    return terms | {
        "sliceCount": shares.slice_count,
        "scatter": shares.scatter,
        "drift": shares.drift,
        "evenWeight": profiles.EVEN_WEIGHT,
        "shrinkage": profiles.SHRINKAGE,
        "venueWeight": profiles.VENUE_WEIGHT,
    }


def table_terms(table: ZoneTable) -> Json:
    return _shared_terms(table.manifest) | {
        "variance": table.measurements.variance,
        "whole": table.measurements.step == 1,
        "strict": {"level": STRICT_LEVEL, "quantile": quantile(STRICT_LEVEL)},
    }


def _shared_terms(manifest: Manifest) -> Json:
    builds = [(set(part.slices), part.scale_error) for part in manifest.parts]
    rescaling = {
        "clumping": manifest.clumping,
        "drift": manifest.drift,
        "total": max(manifest.scaled_total, 1),
        "error": manifest.scale_error,
        "builds": [
            {
                "slices": [at for at, label in enumerate(manifest.slices) if label in own],
                "error": error,
            }
            for own, error in builds
        ],
    }
    return {
        "level": LEVEL,
        "valueRange": manifest.value_range,
        "fewestForMean": FEWEST_FOR_A_MEAN,
        "quantile": quantile(LEVEL),
        "factor": manifest.scale_up,
        "rescaling": rescaling if manifest.rescaled and manifest.kept_share else None,
    }
