import math
import re
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt
from scipy.stats import norm

from geodp.accounting import disclosure, explain, gaussian_mu, plain_words
from geodp.domain.axes.lattice import Lattice
from geodp.domain.bounds import Bounds
from geodp.domain.budget import Budget
from geodp.domain.manifest import Manifest
from geodp.domain.unit import Unit

ROWS = Manifest(
    budget=Budget(epsilon=1),
    unit=Unit(kind="row"),
    lattice=Lattice(Bounds(-74.3, 40.45, -73.65, 40.95), 10),
    mechanism="quadtree(height=8)",
    stages={"first look": 0.01, "map": 0.99},
)
DAYS = replace(
    ROWS,
    budget=Budget(epsilon=1, delta=1e-6),
    unit=Unit(kind="person", per="day", timezone="America/New_York", neighbours="replace-one"),
    stages={"bounds": 0.1, "map": 0.9},
    max_points=7,
    kept_share=0.83,
    rescaled=True,
    public_inputs=("exclude",),
)


@pytest.mark.parametrize(
    ("manifest", "phrases"),
    [
        (ROWS, ["one row", "ε = 1", "at most 23% sure", "several rows"]),
        (DAYS, ["one day (America/New_York)", "99 releases out of 100", "several days"]),
        (replace(ROWS, budget=Budget(epsilon=20)), ["next to no protection"]),
    ],
)
def test_plain_words(manifest, phrases):
    assert [phrase for phrase in phrases if phrase not in plain_words(manifest)] == []


@pytest.mark.parametrize(
    ("manifest", "phrases"),
    [
        (ROWS, ["Pure ε", "add-remove", "-74.3, 40.45", "declared", "height=8", "Laplace", "99%"]),
        (
            DAYS,
            [
                "μ = 0.2367",
                "replaced",
                "found with",
                "limited to 7",
                "83%",
                "scaled up",
                "excluded",
            ],
        ),
        (replace(DAYS, rescaled=False), ["not of all rows", "What is not protected"]),
        (replace(ROWS, budget=Budget(mu=0.5)), ["ε = 2.2541 at δ = 1e-06", "Rounded Gaussian"]),
    ],
)
def test_the_disclosure_states_what_was_done(manifest, phrases):
    assert [phrase for phrase in phrases if phrase not in disclosure(manifest)] == []


def test_labels_stay_text():
    labels = ("<script>", "a|b", "[x](y)", "*z*\n# title")
    page = MarkdownIt().enable("table").render(disclosure(replace(ROWS, slices=labels)))
    assert "<td>&lt;script&gt;, a|b, [x](y), *z* # title</td>" in page


@pytest.mark.parametrize("budget", [Budget(epsilon=1, delta=1e-6), Budget(mu=0.25)])
def test_the_guarantee_for_a_group_is_true_and_tight(budget):
    mu = 30 * gaussian_mu(budget)

    def delta(epsilon):
        tails = norm.cdf(mu / 2 - epsilon / mu), norm.cdf(-mu / 2 - epsilon / mu)
        return tails[0] - math.exp(epsilon) * tails[1]

    stated = re.search(r"ε = ([\d.]+) for 30 units", disclosure(replace(ROWS, budget=budget)))[1]
    explained = explain(budget.epsilon, budget.delta, budget.mu, group=30).for_group
    assert delta(30) > 0.2
    assert 0.99e-6 < delta(float(stated)) <= 1e-6
    assert 0.99e-6 < delta(explained.epsilon) <= explained.delta == 1e-6
