"""One map from maps of one place that were built apart."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from geodp.domain.errors import GeodpError
from geodp.domain.limits import DEFAULT_CELLS, MAX_NODES
from geodp.domain.manifest import Manifest
from geodp.domain.measurements import Measurements, NodeCounts, QuadtreeCounts, SlicedCounts
from geodp.inference.estimators import estimate
from geodp.inference.least_squares import least_squares
from geodp.inference.slices.pooling import Piece, Pooling
from geodp.inference.slices.shares import profiles_of
from geodp.release.combined_manifest import stored_order
from geodp.release.density_map import DensityMap
from geodp.release.tree import Tree

_ESTIMATED_AFRESH = ("learned", "learned_slices", "least_squares")


def combined_map(manifest: Manifest, maps: Sequence[DensityMap]) -> DensityMap:
    """The map that ``manifest`` describes, whose ``parts`` are those of ``maps`` in order."""
    measured = [each for own in maps for each in own.measurements]
    if all(each.estimator in _ESTIMATED_AFRESH for each in measured):
        inputs = tuple(name for name in manifest.public_inputs if name != "prior")
        manifest = replace(manifest, public_inputs=inputs)
    try:
        if isinstance(measured[0].answers, QuadtreeCounts | SlicedCounts):
            return _pooled(manifest, maps, measured)
        return _side_by_side(manifest, maps, measured)
    except GeodpError:
        raise
    except (ValueError, TypeError, LookupError):
        raise GeodpError(
            "The measurements in these releases are not ones that geodp wrote. Build them again."
        ) from None


def _pooled(
    manifest: Manifest, maps: Sequence[DensityMap], measured: Sequence[Measurements]
) -> DensityMap:
    """For `auto`: one estimate of the sum, and each slice's share of it."""
    room = max(DEFAULT_CELLS, *(len(tree.leaves) for own in maps for tree in own.estimates))
    room = min(room, 4**manifest.lattice.depth)
    pooling = Pooling(list(_pieces(manifest, measured)), manifest.lattice, room)
    tree = estimate(Measurements(pooling.counts, "learned", {"max_cells": room}), manifest.lattice)
    if maps[0].mask:
        tree = _masked(maps[0], [tree])[0]
    profiles = profiles_of(tree, pooling.table(), max(part.scale for part in manifest.parts))
    return DensityMap(manifest, [tree], measured, maps[0].mask, profiles)


def _pieces(manifest: Manifest, measured: Sequence[Measurements]) -> Iterator[Piece]:
    """Measurements follow the order of the parts, and of the slices in each."""
    columns = {label: column for column, label in enumerate(manifest.slices)}
    left = [(columns[label], part.scale) for part in manifest.parts for label in part.slices]
    for each in measured:
        if not isinstance(answers := each.answers, QuadtreeCounts | SlicedCounts):
            raise ValueError("another kind of measurements")
        size = answers.slice_count if isinstance(answers, SlicedCounts) else 1
        own, left = left[:size], left[size:]
        yield Piece(answers, [column for column, _ in own], own[size - 1][1])
    if left:
        raise ValueError("slices with no measurements")


def _side_by_side(
    manifest: Manifest, maps: Sequence[DensityMap], measured: Sequence[Measurements]
) -> DensityMap:
    """For other mechanisms: a tree for each slice, without what would bias their sum.

    Keeping counts from going negative, or pruning, helps one map, but errs the same way in each.
    The other estimators have no such setting, and would give what is stored.
    """
    scales = {label: part.scale for part in manifest.parts for label in part.slices}
    stored = [tree for own in maps for tree in own.estimates]
    labels = stored_order(manifest, [own.manifest for own in maps])
    slices = dict(zip(labels, zip(stored, measured, strict=True), strict=True))
    trees = []
    for label in manifest.slices:
        tree, each = slices[label]
        if each.estimator == "least_squares" and isinstance(each.answers, NodeCounts):
            factor = float(each.options.get("within_cell_factor", 1))  # type: ignore[arg-type]
            tree = least_squares(each.answers, within_cell_factor=factor).scaled(scales[label])
            tree = _masked(maps[0], [tree])[0] if maps[0].mask else tree
        trees.append(tree)
    if sum(len(tree.rects) for tree in trees) > MAX_NODES:
        raise GeodpError("Together these releases have too many cells. Combine fewer of them.")
    ordered = [slices[label][1] for label in manifest.slices]
    return DensityMap(manifest, trees, ordered, maps[0].mask)


def _masked(like: DensityMap, trees: Sequence[Tree]) -> list[Tree]:
    from geodp.inference.masking import masked_again

    return masked_again(replace(like, estimates=[like.estimates[0]] * len(trees)), trees)
