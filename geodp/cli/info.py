"""``geodp info``."""

import json as json_module
import textwrap
from typing import TYPE_CHECKING, Any

from geodp.accounting.estimand import counted_words, known_total, total_words, value_words
from geodp.domain.errors import GeodpError

if TYPE_CHECKING:
    from geodp.api.release import Release
    from geodp.domain.axes.lattice import Lattice


def info(release: str, /, *, json: bool = False, markdown: bool = False) -> None:
    """Show a release's guarantee, in numbers and in plain words. All of it is safe to publish.

    Parameters
    ----------
    release
        A file made by `geodp build`.
    json
        Print the manifest as JSON.
    markdown
        Print a disclosure statement to publish beside the data.
    """
    from geodp.accounting.statement import disclosure, plain_words
    from geodp.api.release import open_release

    if json and markdown:
        raise GeodpError("--json and --markdown both choose the format. Keep one.")
    opened = open_release(release)
    if json:
        print(json_module.dumps(_facts(opened) | {"statement": plain_words(opened.manifest)}))
    elif markdown:
        print(disclosure(opened.manifest))
    else:
        print(f"{summary(opened)}\n\n{textwrap.fill(plain_words(opened.manifest), 92)}")


def summary(release: "Release") -> str:
    """The main facts of a release, one to a line."""
    from geodp.accounting.table_words import shape_words
    from geodp.domain.axes import selection

    manifest, lattice = release.manifest, release.lattice
    fates = ", ".join(f"{max(units, 0):,} {fate}" for fate, units in manifest.fates.items())
    width, height = (metres * lattice.side / 1000 for metres in lattice.cell_metres)
    stages = (
        f"{stage} {share:.0%}" if share > 0.005 else f"{stage} under 1%"
        for stage, share in manifest.stages.items()
    )
    lines = {
        **{name.capitalize(): text for name, text in manifest.about.given.items()},
        "Guarantee": f"{manifest.budget} for {manifest.unit} ({manifest.unit.neighbours})",
        "Limit": _limit(release) if manifest.unit.kind == "person" else None,
        "Bounds": f"{bounds_words(lattice)}, about {width:,.1f} x {height:,.1f} km",
        "Table": manifest.zones and shape_words(manifest),
        "Mechanism": None if manifest.zones else _mechanism(release),
        "Budget": ", ".join(stages),
        "Slices": selection.describe(manifest),
        "First look": f"{manifest.unit.plural}: {fates} (noisy, each ± {manifest.fates_margin:,})",
        "Total": total_words(release.content),
        "Value": value_words(manifest),
        "Counted": counted_words(manifest),
    }
    return "\n".join(f"{name:<12}{text}" for name, text in lines.items() if text)


def bounds_words(lattice: "Lattice") -> str:
    """The bounds as they would be typed, and their CRS."""
    return " ".join(f"{edge:.10g}" for edge in lattice.bounds) + f" in {lattice.crs[:40]}"


def _limit(release: "Release") -> str:
    manifest = release.manifest
    each = "place" if manifest.count == "people" else "point"
    limit = f"at most {manifest.max_points:,} {each}{'s' * (manifest.max_points > 1)} each"
    if manifest.norm == 2:
        limit = f"an L2 norm of at most {manifest.max_points:,} each"
    if manifest.kept_share is None:
        return f"{limit}; counts are of kept rows only (too few people to tell their share)"
    counts = "rescaled for the rest" if manifest.rescaled else "of those only"
    rest = "the rest are counted more roughly" if manifest.tiers else f"counts are {counts}"
    return f"{limit}, which keeps about {manifest.kept_share:.0%} of counted rows; {rest}"


def _mechanism(release: "Release") -> str:
    finest = " x ".join(f"{metres:,.1f}" for metres in release.lattice.cell_metres)
    return f"{release.manifest.mechanism}, {release.content.size:,} cells, at finest {finest} m"


def _facts(release: "Release") -> dict[str, Any]:
    """The manifest with its groups flattened, and what follows from the content."""
    facts = release.manifest.to_json()
    unit = facts.pop("unit")
    unit["unit"] = unit.pop("kind")
    groups = facts.pop("budget") | unit | facts.pop("lattice")
    size = "entries" if release.manifest.zones else "cells"
    return groups | facts | {"total": known_total(release.content), size: release.content.size}
