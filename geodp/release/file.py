"""The parts of a release file: its manifest, its estimates, its measurements and its mask.

docs/formats.md describes them. Every version that was ever written stays readable.
"""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from geodp.domain.manifest import Manifest
from geodp.domain.measurements import Measurements
from geodp.release import container
from geodp.release.profiles import Profiles
from geodp.release.soundness import check_manifest, check_sizes, check_tree
from geodp.release.stored_entries import read_values, value_arrays
from geodp.release.stored_mask import mask_arrays, read_mask
from geodp.release.stored_measurements import StoredMeasurements, describe
from geodp.release.stored_profiles import profile_arrays, read_profiles
from geodp.release.stored_trees import named_reader, read_tree, read_version_1, tree_arrays
from geodp.release.table_estimate import ValueCells
from geodp.release.tree import Tree

if TYPE_CHECKING:
    from geodp.geometry.mask import Mask

Contents = tuple[
    Manifest,
    Sequence[Tree],
    Sequence[Measurements],
    "Mask | None",
    Profiles | None,
    Sequence[ValueCells],
]


def write(
    path: str | os.PathLike[str],
    manifest: Manifest,
    trees: Sequence[Tree],
    measurements: Sequence[Measurements],
    mask: "Mask | None",
    profiles: Profiles | None,
    values: Sequence[ValueCells],
    overwrite: bool,
) -> None:
    polygons, arrays = mask_arrays(mask)
    described, shares = profile_arrays(profiles)
    cells, entries = value_arrays(values)
    arrays |= (
        shares
        | entries
        | {
            f"trees/{number}/{name}": array
            for number, tree in enumerate(trees)
            for name, array in tree_arrays(tree).items()
        }
    )
    header = {
        "manifest": manifest.to_json(),
        "nodes": [len(tree.rects) for tree in trees],
        "mask": polygons,
        "profiles": described,
        "values": cells,
        "measurements": [
            describe(measured, f"measurements/{number}", trees[0 if profiles else number], arrays)
            for number, measured in enumerate(measurements)
        ],
    }
    container.write(path, header, arrays, overwrite)


def read_manifest(stored: container.Container) -> Manifest:
    """The checked manifest of a map or a table."""
    with stored.checked():
        manifest = Manifest.from_json(stored.header["manifest"])
        check_manifest(manifest)
        return manifest


def read(stored: container.Container) -> Contents:
    """Unpack and check a map's trees. Measurements stay packed until they are used."""
    manifest = read_manifest(stored)
    with stored.checked():
        sizes, pooled = stored.header["nodes"], stored.header.get("profiles") is not None
        check_sizes(sizes, 1 if pooled else max(len(manifest.slices), 1))
        if stored.version == 1:
            trees = read_version_1(stored)
        else:
            trees = [read_tree(named_reader(stored, f"trees/{i}"), n) for i, n in enumerate(sizes)]
        for tree in trees:
            check_tree(tree, manifest.lattice)
        mask = read_mask(stored, manifest.lattice.geographic)
        profiles = read_profiles(stored, len(manifest.slices), sizes[0])
        beside = trees * len(stored.header["measurements"]) if pooled else trees
        measured = StoredMeasurements.of(stored, beside)
        return manifest, trees, measured, mask, profiles, read_values(stored, manifest)
