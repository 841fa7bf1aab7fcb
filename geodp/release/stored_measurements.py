"""Measurements as a description in the header of a release file, and arrays beside it.

Any dataclass of :mod:`geodp.domain.measurements` is stored field by field, by its annotations.
"""

from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass
from functools import partial
from types import NoneType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from geodp.domain.arrays import Bools, Floats, Ints
from geodp.domain.limits import MAX_NODES
from geodp.domain.measurements import Measurements, Nodes
from geodp.release.container import Arrays, Container
from geodp.release.soundness import check_nodes, conforms
from geodp.release.stored_trees import named_reader, node_arrays, read_nodes
from geodp.release.tree import Shape, Tree

_ARRAY_TYPES: dict[Any, type] = {Ints: np.int64, Floats: np.float64, Bools: np.uint8}


class StoredMeasurements(Sequence[Measurements]):
    """The measurements of an opened file, one per slice, unpacked each time they are asked for."""

    def __init__(self, readers: Sequence[Callable[[], Measurements]]) -> None:
        self.readers = readers

    @classmethod
    def of(cls, container: Container, trees: Sequence[Tree]) -> "StoredMeasurements":
        described = container.header.get("measurements", [])
        pairs = enumerate(zip(described, trees, strict=True) if described else ())
        return cls([partial(_read, container, f"measurements/{i}", *pair) for i, pair in pairs])

    def __len__(self) -> int:
        return len(self.readers)

    def __getitem__(self, position: Any) -> Any:
        chosen = self.readers[position]
        return StoredMeasurements(chosen) if isinstance(position, slice) else chosen()


def of_slices(measured: Sequence[Measurements], positions: Sequence[int]) -> Sequence[Measurements]:
    """The measurements of some slices, if there are any, without unpacking them."""
    if isinstance(measured, StoredMeasurements) and measured:
        return StoredMeasurements([measured.readers[position] for position in positions])
    return [measured[position] for position in positions] if measured else ()


def describe(value: Any, name: str, tree: Tree, arrays: Arrays) -> Any:
    """The JSON for a value. Its arrays are added to ``arrays``, under names that start so."""
    if isinstance(value, Nodes):
        size = len(value.rects)
        # Most estimates keep the nodes that were measured, and at most add finer ones.
        shared = all(map(np.array_equal, value, (tree.rects[:size], tree.shape.parents[:size])))
        if not shared:
            arrays |= {f"{name}/{part}": array for part, array in node_arrays(value).items()}
        return {"size": size, "shared": shared}
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return "array"
    if isinstance(value, dict):
        return {key: describe(item, f"{name}/{key}", tree, arrays) for key, item in value.items()}
    if not is_dataclass(value):
        return value.item() if isinstance(value, np.generic) else value
    described = {"type": type(value).__name__}
    for field in fields(value):
        item = getattr(value, field.name)
        if field.metadata.get("differenced"):
            item = np.diff(item, prepend=0)
        described[field.name] = describe(item, f"{name}/{field.name}", tree, arrays)
    return described


def _read(container: Container, name: str, described: Any, tree: Tree) -> Measurements:
    with container.checked():
        return _value(container, name, described, tree, Measurements)


def _value(container: Container, name: str, described: Any, tree: Tree, annotation: Any) -> Any:
    is_union = get_origin(annotation) in (Union, type(int | None))
    for option in get_args(annotation) if is_union else (annotation,):
        if described is None:
            if option is NoneType:
                return None
        elif option is Nodes:
            return _nodes(container, name, tree, **described)
        elif option in _ARRAY_TYPES:
            array = container.array(name, _ARRAY_TYPES[option])
            return array.astype(bool) if option == Bools else array
        elif is_dataclass(option):
            if described["type"] == option.__name__:  # type: ignore[union-attr]
                return _record(container, name, described, tree, option)
        elif conforms(described, option):
            return described
    raise ValueError("wrong type")


def _record(container: Container, name: str, described: Any, tree: Tree, kind: Any) -> Any:
    annotations, values = get_type_hints(kind), {}
    for field in fields(kind):
        if (key := field.name) in described:
            value = _value(container, f"{name}/{key}", described[key], tree, annotations[key])
            values[key] = np.cumsum(value) if field.metadata.get("differenced") else value
    if not (record := kind(**values)).is_well_formed():
        raise ValueError("malformed measurements")
    return record


def _nodes(container: Container, name: str, tree: Tree, size: int, shared: bool) -> Nodes:
    if not 0 < size <= (len(tree.rects) if shared else MAX_NODES):
        raise ValueError("wrong number of nodes")
    if shared:
        nodes = Nodes(tree.rects[:size], tree.shape.parents[:size])
    else:
        nodes = read_nodes(named_reader(container, name), size)
    check_nodes(nodes.rects, Shape(nodes.parents), tree.rects[:1])
    return nodes
