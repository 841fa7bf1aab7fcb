"""The zones of a table as the page takes them: ``zones.json``."""

from collections import Counter

import shapely

from geodp.domain.errors import GeodpError
from geodp.export.tables.choropleth import lonlat_shapes
from geodp.export.webmap.geojson import Json, collection, feature, geometry, thinned
from geodp.export.webmap.labels import label_zooms, names_of
from geodp.release.zone_table import ZoneTable

MAX_ZONES = 100_000
_METRE, _MOST_VERTICES = 1e-5, 500_000


def zone_layer(table: ZoneTable) -> Json:
    """Each zone's id, name, centre and the zoom from which it is labelled; and its shape."""
    if len(table.zones) > MAX_ZONES:
        raise GeodpError(
            f"{len(table.zones):,} zones are too many for a browser to download; the limit is "
            f"{MAX_ZONES:,}. Export .pmtiles instead."
        )
    ids = [str(each) for each in table.zones.ids]
    given = names_of(table.zones.layer, table.zones.id_column) or [""] * len(ids)
    uses = Counter(given)
    names = [
        (name if uses[name] == 1 else f"{name} ({own})") if name else _unnamed(own)
        for own, name in zip(ids, given, strict=True)
    ]
    shapes, tolerance = thinned(lonlat_shapes(table), _METRE, _MOST_VERTICES)
    centres = [
        None if point.is_empty else geometry(point, _METRE)["coordinates"]
        for point in shapely.point_on_surface(shapes)
    ]
    zones = [
        {
            "id": own,
            "name": name,
            "centre": centre,
            "zoom": zoom if centre and _is_words(name, own) else None,
        }
        for own, name, centre, zoom in zip(
            ids, names, centres, label_zooms(shapes, names), strict=True
        )
    ]
    return {
        "zones": zones,
        "shapes": [None if s.is_empty else geometry(s, tolerance) for s in shapes],
    }


def zone_coverage(table: ZoneTable) -> Json:
    """The zones that have no figures, as features of the kind ``uncovered``."""
    missing, tolerance = thinned(lonlat_shapes(table)[~table.zones.covered], _METRE, _MOST_VERTICES)
    features = [feature(shape, tolerance, kind="uncovered") for shape in missing if shape]
    return {"drawn": collection(features), "partial": bool(features)}


def _unnamed(own: str) -> str:
    return f"Zone {own}" if any(map(str.isdigit, own)) else own


def _is_words(name: str, own: str) -> bool:
    return name != f"Zone {own}"
