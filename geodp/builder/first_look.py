"""The paid first stage that stops a misread before it costs the whole budget."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from geodp.accounting.conversions import gaussian_mu
from geodp.domain.arrays import Floats, Ints
from geodp.domain.budget import WHOLE
from geodp.domain.errors import MisreadError
from geodp.domain.manifest import FATES, Manifest
from geodp.domain.unit import Unit
from geodp.trusted.curator import Curator

# Each further look is taken only if the one before left the file's health in doubt.
_SHARES = (WHOLE // 100, WHOLE // 25, WHOLE // 10)
# Four causes in three looks: a file with nothing wrong is stopped under once in a million.
_FALSE_ALARM = 8e-8
# The chance that a misread too small to raise the alarm is denied a closer look.
_FALSE_CALM = 2e-4
# The chance that a file with no ambiguous value pays for a closer look at them.
_FALSE_SUSPICION = 5e-3

_FEWEST_PEOPLE = 400
"""Times ε. With fewer, a region that holds a tenth of the rows is off by about a fifth."""

_OUTNUMBERED = {"swapped": 2, "unusable": 100}
_CAUSES = {
    "swapped": "lie outside the bounds, but inside them with x and y exchanged. Bounds and "
    "coordinates go longitude first: check --bounds or --zones, or exchange --x and --y.",
    "outside": "lie outside the bounds, the region, the zones or the slices, or are excluded. "
    "Check --bounds (west south east north), --crs or --input-crs, and --slices; `geodp inspect` "
    "shows where the points are.",
    "unusable": "have no usable coordinates or time, or lack their value or whole count. Check the "
    "columns that are read, and that times have an hour if the slices need one; `geodp inspect` "
    "names the causes.",
}
_CAUSES_BY_ID = {
    "outside": "name no zone of --zones, or lie outside the slices. Check that --zone-column and "
    "any --to-zone-column hold the ids of --zone-id, or H3 cells of the same resolution within the "
    "bounds.",
    "unusable": "have no zone id, time or value. Check the columns that are read.",
}
_AMBIGUOUS = (
    "hold a value that can be read in several ways. Pass --date-order or --time-format for dates "
    "such as 01/02/2024, --clock or --bare-dates for dates with no time of day, --decimal for "
    "numbers such as 1,000, or --encoding for categories that are not UTF-8. `geodp inspect` shows "
    "which it is."
)
_ODD_COUNTS = (
    "have a count such as 12.5 or 1,000, or another value that can be read in several ways. "
    "--count-column takes whole numbers of people: to add up an amount such as a fare, use --value "
    "and --value-range instead. For 1,000, pass --decimal. `geodp inspect` shows which it is."
)


class FirstLook(NamedTuple):
    """Noisy units by fate, their 95% margin, and the kept units as a count with its variance."""

    fates: dict[str, int]
    margin: int
    kept: tuple[Ints, Floats]

    def with_people(self, people: float | None) -> "FirstLook":
        """With a closer count of those kept, if there is one and this look left them in doubt."""
        if people is None or self.fates["kept"] > 2 * self.margin:
            return self
        return self._replace(fates=self.fates | {"kept": round(people)})


def first_look(
    curator: Curator,
    unit: Unit,
    zone_ids: bool = False,
    shows_people: Callable[[float], bool] | None = None,
) -> FirstLook:
    """Count units by fate. Raise MisreadError if many are ambiguous, or next to none are kept.

    Units with no readable time belong to none of the declared periods, and every daily build would
    count them again. So only the last look does, which is taken when hardly anything is kept.

    Where only the number kept is in doubt, ``shows_people`` is asked in place of a further look. It
    is given a noisy number of them.
    """
    sensitivity = curator.fate_sensitivity
    shares = [share * min(sensitivity, 2) for share in _SHARES]
    for share in shares:
        last = share == shares[-1]
        noisy = curator.fates("first look", share, undated=last)
        fates = dict(zip(FATES, noisy.tolist(), strict=True))
        margin = partial(curator.calibration.margin, share, sensitivity=sensitivity)
        kept, cause = max(fates["kept"], 0), max(_CAUSES, key=fates.__getitem__)
        lost, alarm = fates[cause], margin(_FALSE_ALARM)
        if fates["ambiguous"] > alarm:
            raise MisreadError(_about("ambiguous", fates, unit, zone_ids))
        # Narrow bounds in a wide file are no mistake, so being outside must be overwhelming.
        overwhelming = max(5 * kept, alarm) if last else 100 * alarm
        outnumbered = lost - alarm > _OUTNUMBERED.get(cause, np.inf) * max(kept, 1)
        if outnumbered or (kept <= alarm and lost > overwhelming):
            why = _about(cause, fates, unit, zone_ids)
            raise MisreadError(f"Next to nothing was kept: a{why[1:]}")
        clearly_kept = kept > (alarm if lost > alarm else margin(_FALSE_CALM))
        if shows_people and not (clearly_kept or last) and lost <= margin(_FALSE_SUSPICION):
            clearly_kept = shows_people(fates["kept"])
        if clearly_kept and fates["ambiguous"] <= margin(_FALSE_SUSPICION):
            break
    variance = np.array([curator.calibration.variance(share, sensitivity)])
    return FirstLook(fates, round(margin(0.025)), (noisy[:1], variance))


def _about(fate: str, fates: dict[str, int], unit: Unit, zone_ids: bool) -> str:
    if fate == "ambiguous" and unit.kind == "counted":
        return f"About {fates[fate]:,} rows {_ODD_COUNTS}"
    causes = _CAUSES | (_CAUSES_BY_ID if zone_ids else {}) | {"ambiguous": _AMBIGUOUS}
    return f"About {fates[fate]:,} {unit.plural} {causes[fate]}"


def concerns(manifest: Manifest) -> Iterator[str]:
    """Warnings for a build that went on though its first look found something amiss."""
    fates, margin, plural = manifest.fates, manifest.fates_margin, manifest.unit.plural
    by_id = manifest.zone_rule == "id"
    for cause in ("outside" if by_id else "swapped", "unusable"):
        if fates[cause] > max(5 * margin, fates["kept"] / 10):
            yield _about(cause, fates, manifest.unit, by_id)
    if fates["ambiguous"] > 3 * margin:
        yield f"{_about('ambiguous', fates, manifest.unit, by_id)} They were left out."
    if fates["kept"] <= margin and manifest.kept_share is None:
        ids = " Rows with no id are not counted." if manifest.unit.kind == "person" else ""
        yield (
            f"Too few {plural} were kept to tell from none, so the release may be noise alone."
            f"{ids} `geodp inspect` shows what the input holds."
        )
    elif manifest.unit.kind == "person" and not manifest.parts:
        yield from _too_few_people(manifest)


def _too_few_people(manifest: Manifest) -> Iterator[str]:
    budget, people = manifest.budget, max(manifest.fates["kept"], 1)
    strength = 2 * gaussian_mu(budget) if budget.gaussian else budget.epsilon or 0
    if people * strength < _FEWEST_PEOPLE:
        whole, plural = "table" if manifest.zones else "map", manifest.unit.plural
        per = " With --per, a weaker promise, each day of a person counts." * (
            not manifest.unit.per
        )
        yield (
            f"There are too few {plural} for a useful {whole} at this budget: roughly "
            f"{float(f'{people:.2g}'):,.0f}, where it takes {_FEWEST_PEOPLE / strength:,.0f} or "
            "more. Noise must hide each one, however many rows they have, so only the total and a "
            f"few large areas mean anything. Read every count with its interval.{per}"
        )
