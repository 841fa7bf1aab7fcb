"""The error of maps of people by kind of crowd and of noise, on generated crowds.

    python pipelines/benchmarks/people.py [--trials N]

Each figure is the RMSE of boxes against all rows, over that of the default at ε = 1.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from geodp.accounting.conversions import gaussian_mu
from geodp.builder import build
from geodp.domain.budget import Budget
from geodp.domain.job import Job
from geodp.sample import BOUNDS, city_trips

sys.path.append(str(Path(__file__).parents[1] / "training"))
import crowds

CROWDS = {
    "5,000 vehicles, 100 rows each": (crowds.fleet, 5000, {"rows": 100, "territory": 0.1}),
    "1,000 vehicles, 300 rows each": (crowds.fleet, 1000, {"rows": 300, "territory": 0.1}),
    "200 vehicles, 300 rows each": (crowds.fleet, 200, {"rows": 300, "territory": 0.1}),
    "5,000 commuters, 40 rows each": (crowds.commuters, 5000, {}),
    "5,000 people, 20 check-ins each": (crowds.check_ins, 5000, {}),
}
BUDGETS = {
    "ε = 1": {"epsilon": 1},
    "δ = 1e-6 too": {"epsilon": 1, "delta": 1e-6},
    "the same as μ": {"mu": gaussian_mu(Budget(epsilon=1, delta=1e-6))},
}


def boxes_and_truth(points: pd.DataFrame, bounds: tuple[float, ...]) -> tuple[np.ndarray, ...]:
    """Boxes with sides from 0.2% to 60% of the bounds, in three classes; half lie on a point."""
    rng, xy = np.random.default_rng(0), points[["lon", "lat"]].to_numpy()
    low, high = np.array(bounds[:2]), np.array(bounds[2:])
    sides = np.log([(0.002, 0.015), (0.015, 0.1), (0.1, 0.6)]).repeat(300, axis=0)
    size = np.exp(rng.uniform(sides[:, :1], sides[:, 1:], (900, 2))) * (high - low)
    anchor = rng.uniform(low, high, size.shape)
    anchor[::2] = xy[rng.integers(len(xy), size=450)]
    corner = anchor - size * rng.random(size.shape)
    boxes, (x, y) = np.c_[corner, corner + size], xy[np.argsort(xy[:, 0])].T
    columns = (y[slice(*np.searchsorted(x, box[::2]))] for box in boxes)
    truth = [np.sum((ys >= b[1]) & (ys < b[3])) for ys, b in zip(columns, boxes, strict=True)]
    return boxes, np.array(truth)


def compare(points: pd.DataFrame, trials: int) -> dict[str, float]:
    boxes, truth = boxes_and_truth(points, BOUNDS)

    def error(budget: dict[str, float]) -> float:
        job = Job.from_options(bounds=BOUNDS, user="user", **budget)
        counts = np.array([build(points, job, ledger=None).count(boxes) for _ in range(trials)])
        by_class = np.sqrt(np.mean((counts - truth).reshape(trials, 3, -1) ** 2, axis=2))
        return float(np.exp(np.log(by_class.mean(axis=0)).mean()))

    errors = {name: error(budget) for name, budget in BUDGETS.items()}
    return {name: each / errors["ε = 1"] for name, each in errors.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=8)
    trials, rng = parser.parse_args().trials, np.random.default_rng(0)
    places = city_trips(300_000)[["lon", "lat"]].to_numpy()
    rows = {
        name: compare(make(places, people, rng, **options), trials)
        for name, (make, people, options) in CROWDS.items()
    }
    print(pd.DataFrame(rows).T.round(2).to_string())


if __name__ == "__main__":
    main()
