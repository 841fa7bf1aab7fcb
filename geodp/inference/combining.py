"""One map from maps of one place that were built apart."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

from geodp.domain.errors import GeodpError
from geodp.domain.limits import DEFAULT_CELLS, MAX_NODES
from geodp.domain.manifest import Manifest
from geodp.domain.measurements import Measurements, NodeCounts, QuadtreeCounts, SlicedCounts
from geodp.inference.estimators import estimate
from geodp.inference.least_squares import least_squares
from geodp.inference.slices.association import are_unlike
from geodp.inference.slices.pooling import Piece, Pooling
from geodp.inference.slices.shares import profiles_of
from geodp.release.combined_manifest import stored_order
from geodp.release.density_map import DensityMap
from geodp.release.tree import Tree

_ESTIMATED_AFRESH = ("learned", "learned_slices", "least_squares")
_MARGIN = 2.0
"""On a sum's variances. Its cells are coarser, for their noise, than the networks expect."""


def combined_map(manifest: Manifest, maps: Sequence[DensityMap]) -> DensityMap:
    """The map that ``manifest`` describes, whose ``parts`` are those of ``maps`` in order."""
    measured = [each for own in maps for each in own.measurements]
    if all(each.estimator in _ESTIMATED_AFRESH for each in measured):
        inputs = tuple(name for name in manifest.public_inputs if name != "prior")
        manifest = replace(manifest, public_inputs=inputs)
    try:
        labels = _measured_order(manifest, maps)
        if isinstance(measured[0].answers, QuadtreeCounts | SlicedCounts):
            return _pooled(manifest, maps, measured, labels)
        stored = [tree for own in maps for tree in own.estimates]
        trees = [_unbiased(each) for each in measured]
        return _side_by_side(manifest, maps[0], labels, measured, trees, stored)
    except GeodpError:
        raise
    except (ValueError, TypeError, LookupError):
        raise GeodpError(
            "The measurements in these releases are not ones that geodp wrote. Build them again."
        ) from None


def _measured_order(manifest: Manifest, maps: Sequence[DensityMap]) -> list[str]:
    """The labels, in the order of the measurements. A pooled map keeps those part by part."""
    by_part = [label for part in manifest.parts for label in part.slices]
    by_slice = stored_order(manifest, [own.manifest for own in maps])
    pooled = [bool(own.profiles) for own in maps for _ in own.slices or [own]]
    return [a if flag else b for flag, a, b in zip(pooled, by_part, by_slice, strict=True)]


def _pooled(
    manifest: Manifest,
    maps: Sequence[DensityMap],
    measured: Sequence[Measurements],
    labels: Sequence[str],
) -> DensityMap:
    """For `auto`: one estimate of the sum and each slice's share of it, unless they are unlike."""
    room = max(DEFAULT_CELLS, *(len(tree.leaves) for own in maps for tree in own.estimates))
    room = min(room, 4**manifest.lattice.depth)

    def learned(counts: Any) -> Tree:
        return estimate(Measurements(counts, "learned", {"max_cells": room}), manifest.lattice)

    pooling = Pooling(list(_pieces(manifest, measured, labels)), manifest.lattice, room)
    tree = learned(pooling.counts)
    variances, within = _MARGIN * tree.variances, _MARGIN * tree.within_cell_variances
    tree = _masked(maps[0], replace(tree, variances=variances, within_cell_variances=within))
    profiles = profiles_of(tree, pooling.table(), max(part.scale for part in manifest.parts))
    if len(measured) == len(labels) and are_unlike(tree, profiles):
        trees = [learned(each.answers) for each in measured]
        return _side_by_side(manifest, maps[0], labels, measured, trees, trees)
    return DensityMap(
        manifest, [tree], _by_part(manifest, measured, labels), maps[0].mask, profiles
    )


def _pieces(
    manifest: Manifest, measured: Sequence[Measurements], labels: Sequence[str]
) -> Iterator[Piece]:
    columns, scales = {label: at for at, label in enumerate(manifest.slices)}, _scales(manifest)
    for each, own in zip(measured, _labels_of(measured, labels), strict=True):
        if not isinstance(each.answers, QuadtreeCounts | SlicedCounts):
            raise ValueError("another kind of measurements")
        yield Piece(each.answers, [columns[label] for label in own], scales[own[0]])


def _labels_of(measured: Sequence[Measurements], labels: Sequence[str]) -> list[Sequence[str]]:
    ends = [0, *accumulate(getattr(each.answers, "slice_count", 1) for each in measured)]
    if ends[-1] != len(labels):
        raise ValueError("measurements of another number of slices")
    return [labels[start:end] for start, end in pairwise(ends)]


def _by_part(
    manifest: Manifest, measured: Sequence[Measurements], labels: Sequence[str]
) -> list[Measurements]:
    first = dict(zip((own[0] for own in _labels_of(measured, labels)), measured, strict=True))
    return [first[label] for part in manifest.parts for label in part.slices if label in first]


def _scales(manifest: Manifest) -> dict[str, float]:
    return {label: part.scale for part in manifest.parts for label in part.slices}


def _unbiased(measured: Any) -> Tree | None:
    """Least squares without what would bias a sum; None for the estimators with no such setting.

    Keeping counts from going negative, or pruning, helps one map, but errs the same way in each.
    """
    if measured.estimator != "least_squares" or not isinstance(measured.answers, NodeCounts):
        return None
    factor = float(measured.options.get("within_cell_factor", 1))
    return least_squares(measured.answers, within_cell_factor=factor)


def _side_by_side(
    manifest: Manifest,
    like: DensityMap,
    labels: Sequence[str],
    measured: Sequence[Measurements],
    fresh: Sequence[Tree | None],
    stored: Sequence[Tree],
) -> DensityMap:
    """A tree for each slice: the fresh one, scaled and masked, or else the one that was stored."""
    scales = _scales(manifest)
    slices = {
        label: (_masked(like, new.scaled(scales[label])) if new else old, each)
        for label, each, new, old in zip(labels, measured, fresh, stored, strict=True)
    }
    trees, ordered = zip(*(slices[label] for label in manifest.slices), strict=True)
    if sum(len(tree.rects) for tree in trees) > MAX_NODES:
        raise GeodpError("Together these releases have too many cells. Combine fewer of them.")
    return DensityMap(manifest, trees, ordered, like.mask)


def _masked(like: DensityMap, tree: Tree) -> Tree:
    if like.mask is None:
        return tree
    from geodp.inference.masking import masked_again

    return masked_again(replace(like, estimates=like.estimates[:1]), [tree])[0]
