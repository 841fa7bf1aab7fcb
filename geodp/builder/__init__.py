"""From points to a release: the one place where ingest, curator and mechanisms meet."""

import warnings
from typing import Any

from geodp.accounting.ledger import Ledger
from geodp.api.release import Release
from geodp.builder.first_look import concerns
from geodp.builder.pipeline import build, check
from geodp.domain.job import Job

__all__ = ["build", "check", "privatize"]


def privatize(points: Any, **options: Any) -> Release:
    """Turn points into a differentially private map, and charge the ledger for it.

    Parameters
    ----------
    points
        A path, glob or URL, or a list of them; a pandas, geopandas, polars or dask frame; an
        Arrow table; or an array of shape (n, 2) with x first.
    bounds : (west, south, east, north) or "private"
        The area to publish, taken from a map and never from the data.
    epsilon, delta, mu : float
        The budget: ``epsilon`` alone, or for Gaussian noise ``mu`` or ``epsilon`` with ``delta``.
    unit : "row"
        Protect each row. Use this only if no two rows come from the same person.
    user : str
        Instead of ``unit``: the column that identifies a person.
    max_points : int, optional
        With ``user``: the most points that a person contributes. Chosen privately if left out.
    mechanism : str or Mechanism, default "auto"
        A name, or a configured object such as ``geodp.Quadtree(height=8)``.
    **options
        Any other option of ``geodp build``, with underscores: ``x``, ``y``, ``crs``, ``depth``,
        ``count_column``, ``workload``, ``prior``, ``region``, ``slices``, ``dataset`` and so on.

    Raises
    ------
    GeodpError
        For a mistake in the options or the input. Nothing is charged, except the first stage
        after a ``MisreadError``.

    Examples
    --------
    >>> import geodp
    >>> trips = geodp.sample.city_trips(50_000)
    >>> release = geodp.privatize(trips, bounds=geodp.sample.BOUNDS, epsilon=1, unit="row")
    >>> round(release.total, -4)
    50000.0
    """
    release = build(points, Job.from_options(**options), ledger=Ledger())
    for message in concerns(release.manifest):
        warnings.warn(message, stacklevel=2)
    return release
