"""``geodp demo``."""

import shlex
from pathlib import Path

from geodp.domain.errors import GeodpError

_TRIPS, _PEOPLE = 300_000, 120_000
_PLACES = {
    "City centre": (-74.02, 40.70, -73.94, 40.77),
    "A few blocks": (-73.975, 40.748, -73.965, 40.756),
    "The airport": (-73.80, 40.635, -73.78, 40.655),
    "Open sea": (-74.00, 40.47, -73.90, 40.55),
}


def demo(folder: Path = Path("geodp-demo"), /) -> None:
    """Build a private map of synthetic taxi trips, ask it a few questions and draw it.

    Nobody in the sample is real, so the ledger is not charged.

    Parameters
    ----------
    folder
        Where to write demo.geodp and demo.png, which replace those of an earlier demo.
    """
    from geodp.builder import build
    from geodp.cli.info import summary
    from geodp.domain.job import Job
    from geodp.sample import BOUNDS, city_trips

    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise GeodpError(f"Cannot create {folder}: {error.strerror}. Name another.") from None
    print(f"Protecting the people behind {_TRIPS:,} synthetic taxi pickups, at ε = 1.\n")
    trips = city_trips(_TRIPS, _PEOPLE)
    release = build(trips, Job.from_options(bounds=BOUNDS, epsilon=1, user="person"), ledger=None)
    print(f"{summary(release)}\n\n{'':<14}{'private':>9}{'95% interval':>22}{'true':>9}")
    for name, (west, south, east, north) in _PLACES.items():
        count, low, high = release.estimate((west, south, east, north))
        inside = trips.lon.between(west, east, "left") & trips.lat.between(south, north, "left")
        print(f"{name:<14}{count:>9,.0f}{f'{low:,.0f} to {high:,.0f}':>22}{inside.sum():>9,}")
    print("(Only a demo can show the true counts. A release does not hold them.)")

    saved, picture = folder / "demo.geodp", folder / "demo.png"
    release.save(saved, overwrite=True)
    release.export(picture, overwrite=True)
    print(f"\nWrote {saved} and a picture of it, {picture}.")
    print(f"To explore it on a web map, run:\n\n    geodp serve {shlex.quote(str(saved))}")
