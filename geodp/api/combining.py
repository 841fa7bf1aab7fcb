"""Joining releases of one place that were built apart."""

import hashlib
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from geodp.api.keywords import takes_options
from geodp.api.release import Release, open_release
from geodp.api.release_files import release_files
from geodp.domain.errors import GeodpError
from geodp.domain.limits import MAX_SLICES
from geodp.domain.manifest import Manifest, Part
from geodp.location import location
from geodp.release.combined_manifest import combined_manifest, stored_order
from geodp.release.container import Arrays
from geodp.release.density_map import DensityMap
from geodp.release.stored_measurements import describe

log = logging.getLogger("geodp")

Source = Release | str | os.PathLike[str]


@takes_options
def combine(releases: Source | Iterable[Source] | Mapping[str, Source]) -> Release:
    """One release from several of the same place, such as a month's days. It costs no privacy.

    The map or table is estimated afresh from all their measurements, so that their biases do not
    add up. Its manifest states what the releases cost together: disjoint periods
    do not add up for a row or a person-day, and all other budgets do.

    Parameters
    ----------
    releases
        Releases, or their files, globs or folders, with the same bounds, unit and mechanism. They
        become the slices. Those built with periods keep their labels. Others are named by the keys
        of a dict, else after their files, else by number from 1.

    Examples
    --------
    >>> import geodp
    >>> options = dict(bounds=geodp.sample.BOUNDS, epsilon=1, unit="row")
    >>> cabs, bikes = (geodp.privatize(geodp.sample.city_trips(n), **options) for n in (900, 500))
    >>> both = geodp.combine({"cabs": cabs, "bikes": bikes})
    >>> both.slices, both.manifest.budget.epsilon
    (('cabs', 'bikes'), 2.0)
    """
    from geodp.inference.combining import combined_map
    from geodp.inference.tables.combining import combined_table, combined_values

    names, sources = _named(releases)
    contents = [_opened(name, source) for name, source in zip(names, sources, strict=True)]
    manifests = [own.manifest for own in contents]
    manifest = combined_manifest(names, manifests, [*map(_parts, contents)])
    for name, own in zip(names, contents, strict=True):
        if option := _other_places(own, contents[0]):
            raise GeodpError(
                f"Releases {names[0]} and {name} differ in {option}, so their counts are of "
                "different places. Build them with the same polygons."
            )
    labels = stored_order(manifest, manifests)
    if manifest.zones:
        return Release(combined_table(manifest, contents, labels))
    combined = combined_map(manifest, contents)
    if values := [table for own in contents for table in own.values]:
        combined = replace(combined, values=combined_values(manifest, values, labels))
    if combined.manifest.public_inputs != manifest.public_inputs:
        log.warning("Warning: releases do not hold their prior, so the new estimate has none.")
    return Release(combined)


def _named(releases: Any) -> tuple[list[str], list[Source]]:
    if isinstance(releases, str | os.PathLike | Release) or not isinstance(releases, Iterable):
        releases = [releases]
    if isinstance(releases, Mapping):
        sources = list(releases.values())
    else:
        sources = [found for source in releases for found in _expanded(source)]
    if not 0 < len(sources) <= MAX_SLICES:
        raise GeodpError(f"Give 1 to {MAX_SLICES:,} releases to combine, not {len(sources):,}.")
    for source in sources:
        if not isinstance(source, Release | str | os.PathLike):
            raise GeodpError(f"Combine releases or their files, not {type(source).__name__}.")
    if isinstance(releases, Mapping):
        return [str(name).strip() for name in releases], sources
    if any(isinstance(source, Release) for source in sources):
        return [str(number + 1) for number in range(len(sources))], sources
    paths = [location(source) for source in sources]
    if len({path.stem for path in paths}) == len(paths):
        return [path.stem for path in paths], sources
    return [path.with_suffix("").as_posix() for path in paths], sources


def _expanded(source: Any) -> Sequence[Any]:
    if not isinstance(source, str | os.PathLike):
        return [source]
    if not (files := release_files(source)):
        raise GeodpError(f"No release matches {location(source)}. Check the path.")
    return files


def _opened(name: str, source: Source) -> Any:
    content = (source if isinstance(source, Release) else open_release(source)).content
    pooled = isinstance(content, DensityMap) and content.profiles
    if _lacks_slices(content.manifest) or (pooled and not content.measurements):
        raise GeodpError(
            f"Release {name} is a selection of slices. Combine whole releases, and select after."
        )
    if not content.measurements:
        raise GeodpError(
            f"Release {name} is of format 1, which holds no measurements to estimate from. Only "
            "releases built by this version of geodp can be combined."
        )
    if isinstance(content, DensityMap):
        return replace(content, measurements=list(content.measurements))
    return content


def _lacks_slices(manifest: Manifest) -> bool:
    """Whether it is a selection, whose first look and limit also saw the periods left out."""
    if manifest.parts:
        return sum(len(part.slices) for part in manifest.parts) > len(manifest.slices)
    axis = manifest.slice_axis
    return axis is not None and len(axis.labels) > len(manifest.slices)


def _other_places(one: Any, other: Any) -> str | None:
    """The options in which two maps, or two tables, cover different places."""
    if isinstance(one, DensityMap):
        return None if _same_mask(one, other) else "--region or --exclude"
    return None if one.zones.same_as(other.zones) else "--zones, --region or --exclude"


def _same_mask(one: DensityMap, other: DensityMap) -> bool:
    pairs = (
        (getattr(one.mask, name, None), getattr(other.mask, name, None))
        for name in ("region", "excluded")
    )
    return all(a is b or (a is not None and b is not None and a.equals(b)) for a, b in pairs)


def _parts(content: Any) -> tuple[Part, ...]:
    """The builds that a release is made of, under its own labels."""
    manifest, digest = content.manifest, hashlib.sha256()
    if manifest.parts:
        return manifest.parts
    arrays: Arrays = {}
    if manifest.zones:
        arrays["parts"] = content.measurements.parts
    for number, measured in enumerate(() if manifest.zones else content.measurements):
        digest.update(repr(describe(measured, str(number), content.estimates[0], arrays)).encode())
    for array in arrays.values():
        digest.update(np.ascontiguousarray(array, float).data)
    terms = manifest.slices, manifest.budget, manifest.stages, manifest.scale_up
    return (Part(*terms, digest.hexdigest()[:32], manifest.time_reading, manifest.scale_error),)
