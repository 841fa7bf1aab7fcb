"""Score the default mechanism against the published ones, on point sets or on synthetic maps.

    python pipelines/training/score.py [FOLDER] [--trials 3] [--against privtree dawa]

FOLDER is laid out as README.md, beside this script, says. Without one, the maps are synthetic.
Each figure is a rival's RMSE over that of `auto`, as a geometric mean, so above 1 is better.
"Best" is the rival with the least error in each case, chosen with hindsight. Not private.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scenes import between, load, scene, synthetic
from scipy.stats import gmean

import geodp

EPSILONS = (0.1, 1.0)
SIDES = {"small": (0.002, 0.015), "medium": (0.015, 0.1), "large": (0.1, 0.6)}
"""The sides of each workload's boxes, as fractions of the map's."""
BOXES = 1000
RIVALS = {
    **{name: {"mechanism": name} for name in ("privtree", "adaptive-grid", "uniform-grid")},
    **{f"grid of {2**depth}": {"mechanism": "identity", "depth": depth} for depth in range(6, 11)},
    "dawa": {"mechanism": "dawa", "depth": 8},
}
_METRES = 50_000  # Every map is scored as a square of this side.


def workload(rng, points, shortest, longest):
    """Boxes in the unit square, half over a point and half anywhere, and their true counts."""
    anchors = np.r_[rng.choice(points, BOXES // 2), rng.random(BOXES).view(complex)]
    sides = between(rng, shortest, longest, (BOXES, 2))
    corners = np.c_[anchors.real, anchors.imag] - sides * rng.random((BOXES, 2))
    boxes = np.clip(np.c_[corners, corners + sides], 0, 1)
    points = np.sort(points)  # By x.
    starts, stops = np.searchsorted(points.real, boxes[:, ::2].T)
    strips = (points.imag[start:stop] for start, stop in zip(starts, stops, strict=True))
    counts = [np.sum((y >= box[1]) & (y < box[3])) for y, box in zip(strips, boxes, strict=True)]
    return boxes, np.array(counts)


def trials(name, points, mechanisms, repeats):
    """A record for each build and workload."""
    rng = np.random.default_rng(0)
    workloads = {size: workload(rng, points, *sides) for size, sides in SIDES.items()}
    rows = np.c_[points.real, points.imag] * _METRES
    place = {"bounds": (0, 0, _METRES, _METRES), "crs": "EPSG:3857", "unit": "row"}
    for epsilon in EPSILONS * repeats:
        for mechanism, options in mechanisms.items():
            release = geodp.privatize(rows, epsilon=epsilon, **place, **options)
            for size, (boxes, truth) in workloads.items():
                count, low, high = release.estimate(boxes * _METRES)
                yield {
                    "map": name,
                    "epsilon": epsilon,
                    "boxes": size,
                    "mechanism": mechanism,
                    "rmse": np.sqrt(np.mean((count - truth) ** 2)),
                    "coverage": np.mean(((low <= truth) & (truth <= high))[truth > 0]),
                }


def scores(maps, rivals, repeats):
    """Each rival's RMSE over that of `auto`, and the latter's coverage, with a row per case."""
    mechanisms = {"auto": {}, **rivals}
    records = [each for item in maps.items() for each in trials(*item, mechanisms, repeats)]
    cases = pd.DataFrame(records).pivot_table(
        ["rmse", "coverage"], ["map", "epsilon", "boxes"], "mechanism"
    )
    ratios = cases["rmse"][list(rivals)].div(cases["rmse", "auto"], axis=0)
    return ratios.assign(best=ratios.min(axis=1)), cases["coverage", "auto"]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--trials", type=int, default=3, help="builds for each case")
    parser.add_argument("--against", nargs="+", help="other mechanisms, at their defaults")
    options = parser.parse_args()
    if options.folder:
        maps = load(options.folder)
    else:
        rng, sets = np.random.default_rng(0), synthetic()
        maps = {f"scene {number}": scene(rng, [*sets.values()]) for number in range(1, 7)}
    rivals = {name: {"mechanism": name} for name in options.against or ()} or RIVALS
    with tempfile.TemporaryDirectory() as home:
        os.environ["GEODP_HOME"] = home  # A ledger to throw away.
        ratios, coverage = scores(maps, rivals, options.trials)
    print(ratios["best"].groupby(["map", "boxes"]).agg(gmean).unstack()[list(SIDES)].round(2))
    print(f"\n{ratios.agg(gmean).sort_values().round(2).to_string()}\n")
    print(f"95% intervals cover {coverage.mean():.2f}, and {coverage.min():.2f} at worst.")


if __name__ == "__main__":
    main()
