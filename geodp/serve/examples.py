"""The examples that ``/docs`` fills in, made to fit the release so that each one works."""

from typing import Any

import numpy as np
import shapely

from geodp.domain.crs import LONLAT, transformer
from geodp.export.tiles.mercator import EXTENT, Tile
from geodp.release.density_map import DensityMap
from geodp.release.zone_table import ZoneTable


def add_examples(schema: dict[str, Any], content: DensityMap | ZoneTable) -> None:
    """Put into an OpenAPI description examples about a busy place in the release."""
    lattice = content.lattice
    x, y, reach = _busy_place(content)
    decimals = max(2 - int(np.floor(np.log10(reach))), 0)
    box = np.round([x - reach, y - reach, x + reach, y + reach], decimals).tolist()
    corners = shapely.get_coordinates(shapely.box(*box))
    ring = np.column_stack(transformer(lattice.crs, LONLAT).transform(*corners.T)).round(7)
    polygon = {"type": "Polygon", "coordinates": [ring.tolist()]}
    feature = {"type": "Feature", "properties": {}, "geometry": polygon}
    bodies = {
        "/count/polygon": polygon,
        "/count/features": {"type": "FeatureCollection", "features": [feature]},
        "/count/by-slice": polygon,
        "/change": polygon,
        "/count/boxes": {"boxes": [box]},
    }
    metres = reach * min(np.multiply(lattice.scale, lattice.cell_metres))
    examples: dict[str, dict[str, Any]] = {
        "query": {
            "bbox": ",".join(map(str, box)),
            "x": round(x, decimals),
            "y": round(y, decimals),
            "metres": float(f"{min(metres, 1e6):.2g}"),
        },
        "path": _tile_round(ring),
    }
    sides = {"slices": [*content.slices[-1:]], "since_slices": [*content.slices[:1]]}
    if not content.slices:  # These would refuse every request.
        del schema["paths"]["/change"], schema["paths"]["/count/by-slice"]
    for path, operations in schema["paths"].items():
        picks = content.slices and (path == "/change" or content.manifest.count == "people")
        own = examples | {"query": examples["query"] | sides} if picks else examples
        for operation in operations.values():
            for parameter in operation.get("parameters", ()):
                if (example := own[parameter["in"]].get(parameter["name"])) is not None:
                    parameter["example"] = example
            if "requestBody" in operation:
                operation["requestBody"]["content"]["application/json"]["example"] = bodies[path]


def _busy_place(content: DensityMap | ZoneTable) -> tuple[float, float, float]:
    """The centre and half the side of a square, in the release's CRS."""
    if isinstance(content, ZoneTable):
        counts = content.estimates.counts.sum(axis=0).reshape(len(content.zones), -1).sum(axis=1)
        busiest = content.zones.shapes[np.argmax(np.where(content.zones.covered, counts, -1))]
        radius = shapely.maximum_inscribed_circle(busiest)
        x, y = radius.coords[0]
        return x, y, radius.length / 2
    lattice, tree = content.lattice, content.estimates[0]
    rect = tree.rects[tree.leaves[tree.counts[tree.leaves].argmax()]]
    west, south, east, north = lattice.to_map(rect).tolist()
    x, y, reach = (west + east) / 2, (south + north) / 2, min(lattice.width, lattice.height) / 50
    return x, y, min(reach, (90 - abs(y)) / 2) if lattice.geographic else reach


def _tile_round(ring: np.ndarray) -> dict[str, int]:
    lon, lat = ring[:-1].mean(axis=0)
    z = int(np.clip(np.log2(90 / max(np.ptp(ring[:, 0]), 1e-6)), 0, 18))
    origin, last = Tile(z, 0, 0), (1 << z) - 1
    x, y = origin.across((lon + 180) % 360 - 180), origin.down(lat)
    return {"z": z, "x": min(int(x // EXTENT), last), "y": min(max(int(y // EXTENT), 0), last)}
