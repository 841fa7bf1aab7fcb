"""The figures that the page's JavaScript works out, against Python's for the same questions."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import geodp
from geodp.release.pruning import pruned_for
from geodp.serve.app import create_app

ASK = """async ([place, question]) => {
  const load = (name) => import(new URL(`assets/${name}.js`, document.baseURI));
  const [{ packedSource }, { servedSource }, { ask }, { Coverage }] =
    await Promise.all(["packed", "served", "questions", "coverage"].map(load));
  const release = await (await fetch("map.json")).json();
  window.source ??= await (release.packed ? packedSource : servedSource)(release);
  if (!place.rings) return ask(release, source, place, question);
  const answers = [];
  for (const ring of place.rings) {
    const [answer] = await ask(release, source, { rings: [ring] }, question);
    answers.push({ ...answer, ...new Coverage(release.coverage).of([ring])[0] });
  }
  return answers;
}"""


@pytest.fixture
def asker(desktop):
    """Loads the page's modules without the page, and gives a function that asks them."""

    def load(url):
        desktop.tab.route(f"{url}blank", lambda route: route.fulfill(body="<!doctype html>"))
        desktop.tab.goto(f"{url}blank")
        return lambda place, slices, since=None: pd.DataFrame(
            desktop.tab.evaluate(ASK, [place, {"slices": slices, "since": since}])
        )

    return load


@pytest.fixture(scope="module")
def areas():
    """Boxes and triangles of all sizes, some with round edges, some not wholly covered."""
    rng = np.random.default_rng(1)
    centres, sizes = rng.normal((-73.98, 40.73), 0.04, (30, 2)), 10 ** rng.uniform(-4, -1, (30, 1))
    corners = np.c_[centres - sizes, centres + sizes]
    triangles = centres[:, None] + sizes[:, None] * rng.normal(size=(30, 3, 2))
    more = [(-74.02, 40.7, -73.97, 40.76), (-75, 40, -73, 41), (-73.92, 40.67, -73.9, 40.69)]
    boxes = shapely.box(*np.r_[corners[:15], more].T)
    return geopandas.GeoSeries([*boxes, *shapely.polygons(triangles[15:])], crs=4326)


def rings(areas):
    return {"rings": [shapely.get_coordinates(area)[:-1].tolist() for area in areas]}


def labels(release, positions):
    return release.select([release.slices[at] for at in positions]) if release.slices else release


def assert_same(found, wanted):
    """To within half a percent of each interval's width."""
    for name, prefix in [("count", ""), ("sum", "sum_"), ("mean", "mean_")]:
        if name not in wanted:
            continue
        columns = [name, f"{prefix}low", f"{prefix}high"]
        ours, theirs = (pd.DataFrame(each)[columns].to_numpy(float) for each in (found, wanted))
        known = np.isfinite(theirs[:, 2])
        slack = 0.005 * (theirs[:, 2:] - theirs[:, 1:2]) + 1e-4 * np.abs(theirs) + 1e-6
        same = (np.abs(ours - theirs) <= slack) | (np.isnan(ours) & np.isnan(theirs))
        assert known.any()
        assert same[known].all(), (name, ours[known & ~same.all(1)], theirs[known & ~same.all(1)])


@pytest.fixture(scope="module")
def apart(trips):
    """Slices that each have a tree of their own."""
    slicing = {"slice_by": "payment", "slices": ["card", "cash"], "mechanism": "privtree"}
    return geodp.privatize(trips, bounds=geodp.sample.BOUNDS, epsilon=1, unit="row", **slicing)


@pytest.fixture(scope="module")
def combined(trips):
    """Two days that were built apart, with each person's rows limited and scaled up."""
    options = {"bounds": geodp.sample.BOUNDS, "user": "person", "max_points": 1, "time": "time"}
    days = [
        geodp.privatize(trips, epsilon=day, timezone="UTC", slices=f"2024-03-0{day}", **options)
        for day in (2, 5)
    ]
    return geodp.combine(days)


@pytest.fixture(scope="module")
def rounded(trips):
    """Three decimals, on a lattice that has a line at every hundredth of a degree."""
    points = trips[["lon", "lat"]].round(3)
    release = geodp.privatize(points, bounds=(-74.32, 40.32, -73.68, 40.96), epsilon=2, unit="row")
    assert release.content.rounding.is_inexact
    return release


@pytest.mark.parametrize(
    ("name", "selections"),
    [
        ("city", [list(range(24)), [17, 18, 19], [3]]),
        ("release", [[0, 2], [1]]),
        ("apart", [[0, 1], [1]]),
        ("combined", [[0, 1], [1]]),
        ("projected", [[0]]),
        ("rounded", [[0]]),
    ],
)
def test_areas_of_a_folder(request, asker, publish, areas, name, selections):
    release = request.getfixturevalue(name)
    ask = asker(publish(name, release))
    for slices in selections:
        found, wanted = ask(rings(areas), slices), labels(release, slices).query(areas)
        assert_same(found, wanted)
        assert found["covered"].tolist() == pytest.approx(wanted["covered"].tolist(), abs=0.005)
        assert (found["too_fine"] == wanted["too_fine"])[wanted["covered"] > 0].all()
    if len(selections) > 1:
        after, before = ([0, 2], [1]) if name == "release" else (selections[-1], [0])
        change = labels(release, after).query(areas, since=labels(release, before))
        found = ask(rings(areas), after, before)
        assert_same(found, change.rename(columns={"difference": "count"}))


def test_the_server_charts_an_area_from_a_pruned_map(city, areas):
    whole = city.content
    for area in (areas[[at]] for at in (0, 7, 15, 16, 20, 29)):
        small = pruned_for(whole, area, 24)
        for labels in (["03"], ["17", "18"]):
            found, wanted = (pd.DataFrame(m.select(labels).figures(area)) for m in (small, whole))
            pd.testing.assert_frame_equal(found, wanted, rtol=1e-5)
    assert small.size < whole.size / 2


def test_slices_on_both_sides_of_a_change_cancel(asker, publish, city, areas):
    found = asker(publish("city", city))(rings(areas), [7, 8, 9], [6, 7, 8])
    change = city.select("09").query(areas, since=city.select("06"))
    assert_same(found, change.rename(columns={"difference": "count"}))


@pytest.mark.parametrize("where", ["served", "static"])
def test_zones(asker, publish, serving, flows, districts, where):
    with serving(create_app(flows)) as client:
        ask = asker(f"{client.base_url}/" if where == "served" else publish("flows", flows))
        monday = flows.select("Mon").table()
        assert_same(ask({"zones": [4, "each"]}, [0]), monday[monday["origin"] == 105])
        assert_same(ask({"zones": ["each", 3]}, [0]), monday[monday["destination"] == 104])
        weekend = flows.select("Sat,Sun")
        assert_same(ask({"zones": ["each", "all"]}, [5, 6]), weekend.query(districts))
        change = weekend.query(districts, since=flows.select("Mon,Tue"))
        found = ask({"zones": ["each", "all"]}, [5, 6], [0, 1])
        assert_same(found, change.rename(columns={"difference": "count"}))


def test_a_table_of_whole_counts(asker, publish, trips, districts):
    slicing = {"slice_by": "payment", "slices": ["card", "cash"]}
    table = geodp.privatize(
        trips, zones=districts, zone_id="code", epsilon=3.8, unit="row", **slicing
    )
    ask, (card, cash) = asker(publish("rows", table)), map(table.select, table.slices)
    assert_same(ask({"zones": ["each"]}, [0]), card.table())
    change = cash.query(districts, since=card).rename(columns={"difference": "count"})
    assert_same(ask({"zones": ["each"]}, [1], [0]), change)


def test_a_street_is_in_its_place_in_a_projected_folder_of_the_world(asker, publish, trips):
    world = {"bounds": (-2e7, -1.5e7, 2e7, 1.5e7), "crs": 3857, "input_crs": 4326}
    release = geodp.privatize(trips, epsilon=5, unit="row", mechanism="privtree", **world)
    block = geopandas.GeoSeries([shapely.box(-73.993, 40.721, -73.972, 40.739)], crs=4326)
    (count,) = asker(publish("mercator", release))(rings(block), [0])["count"]
    assert count == pytest.approx(release.count(block)[0], rel=1e-3)
