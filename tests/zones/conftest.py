import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely


@pytest.fixture(scope="session")
def districts():
    """Twelve districts with uneven borders, which tile a box in New York."""
    frame = shapely.box(-74.1, 40.6, -73.8, 40.9)
    seeds = np.random.default_rng(1).uniform((-74.1, 40.6), (-73.8, 40.9), (12, 2))
    cells = shapely.voronoi_polygons(shapely.multipoints(seeds), extend_to=frame, ordered=True)
    columns = {"code": np.arange(12) * 7 + 100, "name": [f"District {n}" for n in range(12)]}
    return geopandas.GeoDataFrame(columns, geometry=shapely.get_parts(cells) & frame, crs=4326)


@pytest.fixture(scope="session")
def trips(districts):
    """Trips with both ends, and their districts by geopandas' spatial join."""
    rng, size = np.random.default_rng(2), 6000
    ends = rng.uniform((-74.1, 40.6) * 2, (-73.8, 40.9) * 2, (size, 4))
    rows = pd.DataFrame(ends, columns=["lon", "lat", "end_lon", "end_lat"]).assign(
        rider=rng.integers(0, 900, size),
        kind=rng.choice(["cash", "card"], size),
        fare=rng.gamma(3, 6, size).round(2),
    )
    for name, x, y in ("start", rows.lon, rows.lat), ("end", rows.end_lon, rows.end_lat):
        points = geopandas.GeoDataFrame(geometry=geopandas.points_from_xy(x, y), crs=4326)
        rows[name] = points.sjoin(districts)["code"]
    return rows


@pytest.fixture
def exact(seeded_build, trips, districts):
    """Build on the districts with next to no noise."""

    def build(points=trips, **options):
        unit = {} if "user" in options else {"unit": "row"}
        zones = {} if "zones" in options else {"zones": districts, "zone_id": "code"}
        named = {"x": "lon", "y": "lat"} if "zone_column" not in options else {}
        return seeded_build(points, **{"epsilon": 1e7} | named | unit | zones | options)

    return build
