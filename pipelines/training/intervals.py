"""How often intervals hold on the places that people ask about, and the constants behind them.

    python pipelines/training/intervals.py FOLDER [--mechanisms auto dawa] [--trials 3]
    python pipelines/training/intervals.py FOLDER --sweep

FOLDER is as for train.py. Its sets are joined by synthetic maps, some with rounded coordinates, and
by synthetic people. Each figure is: mean coverage, worst case, and width over ±1.96 RMSE.

--sweep tries other values of PEAK_DEVIATIONS and STRIP_WEIGHT. Neither depends on the networks'
weights, but check after retraining that higher values would not lift the worst cases much.
"""

import argparse
import json
import os
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import crowds
import numpy as np
import pandas as pd
import scenes

import geodp
from geodp.release.intervals import error_model, interval
from geodp.release.queries.boxes import to_lattice
from geodp.release.queries.traversal import PEAK_DEVIATIONS, box_sums
from geodp.release.rounding import STRIP_WEIGHT

CITY = (-74.3, 40.45, -73.65, 40.95)
SIDES = {"small": (0.002, 0.015), "medium": (0.015, 0.1), "large": (0.1, 0.6)}


def maps(folder, rng):
    """Frames of lon and lat, sorted by lon, with their bounds and the options of their builds."""
    per_row = [{"unit": "row", "epsilon": epsilon} for epsilon in (0.1, 1)]
    for entry in json.loads((folder / "catalog.json").read_text()):
        points = pd.read_parquet(folder / f"{entry['name']}.parquet", columns=["lon", "lat"])
        inside = ((points >= entry["bbox"][:2]) & (points < entry["bbox"][2:])).all(axis=1)
        yield points[inside].sort_values("lon"), tuple(entry["bbox"]), per_row
    sets = [*scenes.load(folder).values()]
    kinds = (crowds.check_ins, crowds.commuters, crowds.fleet)
    for number, decimals in enumerate((9, 9, 9, 9, 9, 9, 3, 4, 4)):
        scene = scenes.scene(rng, sets)
        if decimals < 9:  # Rounding matters most in a dense downtown.
            scene = scenes.cropped(scenes.streets(rng, scenes.downtown(rng, scene)))
        places = in_city(scene).round(decimals)
        yield pd.DataFrame(places, columns=["lon", "lat"]).sort_values("lon"), CITY, per_row
        people = with_airports(kinds[number % 3](places, 500 * (1 + number // 3) ** 2, rng), rng)
        yield people.sort_values("lon"), CITY, [{"user": "user", "epsilon": 1}]


def in_city(points):
    return CITY[:2] + points.view(float).reshape(-1, 2) * np.subtract(CITY[2:], CITY[:2])


def with_airports(crowd, rng):
    """The crowd, and visits by many of them to a dozen places far from the rest."""
    visits = (len(crowd) * np.geomspace(0.0005, 0.015, 12)).astype(int)
    places = np.repeat(rng.uniform(0.1, 0.9, 24).view(complex), visits)
    lon, lat = in_city(scenes.blurred(rng, places, 5e-4)).T
    return pd.concat([crowd, crowd.sample(len(lon), random_state=rng).assign(lon=lon, lat=lat)])


def workloads(points, bounds, rng):
    """Boxes and their counts: at random, round the busiest blocks, and with round edges."""
    xy, low, high = points[["lon", "lat"]].to_numpy(), np.array(bounds[:2]), np.array(bounds[2:])
    boxes = {}
    for name, sides in SIDES.items():
        size = scenes.between(rng, *sides, (400, 2)) * (high - low)
        anchor = np.r_[rng.choice(xy, 200), rng.uniform(low, high, (200, 2))]
        corner = anchor - size * rng.random(size.shape)
        boxes[name] = np.c_[np.maximum(corner, low), np.minimum(corner + size, high)]
    blocks = points.groupby([points.lon.round(3), points.lat.round(3)])
    busiest = blocks[["lon", "lat"]].median().loc[blocks.size().nlargest(100).index].to_numpy()
    boxes["busy"] = np.vstack([np.c_[busiest - half, busiest + half] for half in (105e-5, 505e-5)])
    boxes["round"] = boxes["medium"].round(2)
    return {name: (some, true_counts(points, some)) for name, some in boxes.items()}


def true_counts(points, boxes, counted_rows=None):
    weights, y = np.ones(len(points)), points.lat.to_numpy()
    if counted_rows:
        weights = np.minimum(counted_rows / np.bincount(points.user)[points.user], 1)
    columns = [slice(*ends) for ends in np.searchsorted(points.lon, boxes[:, ::2])]
    return np.array(
        [
            weights[part] @ ((y[part] >= box[1]) & (y[part] < box[3]))
            for part, box in zip(columns, boxes, strict=True)
        ]
    )


def swept(content, boxes):
    """The estimates under other constants, by name."""
    (tree,), rounding = content.trees, content.rounding
    boxes = rounding.unsettled(to_lattice(content.lattice, boxes))
    tried = [(peak, STRIP_WEIGHT) for peak in (0.1, 3, 4, 5, 6, 8)]
    tried += [(PEAK_DEVIATIONS, strip) for strip in (0, 0.35, 0.5, 1)]
    for peak, strip in tried:
        sums, factor = box_sums(tree, boxes, rounding.cells), (peak / PEAK_DEVIATIONS) ** 2
        noisier = replace(tree, variances=tree.variances * np.float32(factor))
        sums[4] = box_sums(noisier, boxes, rounding.cells)[4]
        weights = rounding.of_boxes(boxes) * strip / STRIP_WEIGHT
        counts, variances, reaches, spills = error_model(sums, weights)
        ends = interval(counts, variances, 0.95, content.manifest, reaches, spills)
        yield f"peak {peak}, strip {strip}", (counts, *ends)


def scores(points, bounds, options, boxes, sweep):
    release = geodp.privatize(points, x="lon", y="lat", bounds=bounds, **options)
    for workload, (some, truth) in boxes.items():
        if rows := release.manifest.counted_rows:
            truth = true_counts(points, some, rows)
        plain = [(options["mechanism"], release.estimate(some))]
        for name, (count, low, high) in swept(release.content, some) if sweep else plain:
            held = ((low <= truth) & (truth <= high))[truth > 0].mean()
            width = np.mean(high - low) / (2 * 1.96 * np.sqrt(np.mean((count - truth) ** 2)))
            yield options.get("unit", "person"), name, workload, held, np.log(width)


def report(folder, mechanisms, trials, sweep):
    rng, rows = np.random.default_rng(0), []
    for number, (points, bounds, builds) in enumerate(maps(folder, rng)):
        boxes = workloads(points, bounds, rng)
        for options in [each | {"mechanism": name} for each in builds for name in mechanisms]:
            for _ in range(trials):
                case = number, options["epsilon"]
                rows += [(*case, *row) for row in scores(points, bounds, options, boxes, sweep)]
    keys = ["map", "epsilon", "unit", "name", "workload"]
    cases = pd.DataFrame(rows, columns=[*keys, "held", "width"]).groupby(keys, sort=False).mean()
    groups = cases.groupby(keys[2:], sort=False)
    figures = pd.concat(
        [groups.held.mean(), groups.held.min(), np.exp(groups.width.mean())], axis=1
    )
    return figures.apply(lambda row: "{:.2f} {:.2f} {:.1f}".format(*row), axis=1).unstack()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--mechanisms", nargs="+", default=["auto"])
    parser.add_argument("--trials", type=int, default=3)
    parser.add_argument("--sweep", action="store_true")
    with tempfile.TemporaryDirectory() as home, warnings.catch_warnings(action="ignore"):
        os.environ["GEODP_HOME"] = home
        print(report(**vars(parser.parse_args())).to_string())
