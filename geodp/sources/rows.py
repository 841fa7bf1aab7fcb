"""What readers hand to the tally."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from geodp.domain.arrays import Bools, Floats, Ints
from geodp.domain.axes.slices import Slices
from geodp.domain.job import Job

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, kw_only=True)
class Columns:
    """The columns to read besides coordinates and time, as the user named them.

    ``accented`` says that some listed category is not ASCII, so that the encoding matters.
    ``hourly`` says that the slices cut days, so that a row needs a time of day.
    """

    user: str | None = None
    count: str | None = None
    category: str | None = None
    zone: str | None = None
    to_x: str | None = None
    to_y: str | None = None
    to_zone: str | None = None
    value: str | None = None
    accented: bool = False
    hourly: bool = False

    @classmethod
    def of(cls, job: Job) -> "Columns":
        slices = Slices.parse(job.slicing)
        return cls(
            user=job.protection.user,
            count=job.protection.count_column,
            category=job.slicing.slice_by,
            zone=job.zoning.zone_column,
            to_x=job.zoning.to_x,
            to_y=job.zoning.to_y,
            to_zone=job.zoning.to_zone_column,
            value=job.measuring.value,
            accented=not "".join(slices.labels if slices else ()).isascii(),
            hourly=slices is not None and slices.cut_days,
        )


@dataclass(frozen=True)
class Rows:
    """A batch with one entry per row of the input, usable or not.

    Attributes
    ----------
    x, y
        Float64 in the part's CRS, x first; NaN where a row has no readable point.
    person, category
        The values as the input holds them, of any Arrow type.
    zone
        Likewise: the id of the row's zone, if rows name it. ``x`` and ``y`` are then NaN.
    to_x, to_y, to_zone
        The same for the other end of a trip.
    value
        Float64: the number to add up; NaN where it is unreadable.
    people
        Int64: how many people the row stands for; negative where that is unreadable.
    time
        ``datetime64[s]`` on the wall clock of the declared time zone; NaT where unreadable.
    ambiguous
        Which rows hold a value that can be read in several ways, such as 01/02/2024. The value
        itself is given as unreadable.
    possible_times
        Shape (rows, readings), like ``time``: what each ambiguous time could mean, else NaT.
    """

    x: Floats
    y: Floats
    person: "pa.Array | None" = None
    people: Ints | None = None
    time: NDArray[np.datetime64] | None = None
    category: "pa.Array | None" = None
    zone: "pa.Array | None" = None
    to_x: Floats | None = None
    to_y: Floats | None = None
    to_zone: "pa.Array | None" = None
    value: Floats | None = None
    ambiguous: Bools | None = None
    possible_times: NDArray[np.datetime64] | None = None


@dataclass(frozen=True)
class Part:
    """A piece of the input that one task reads.

    ``read`` can be pickled and called again. It takes no argument, unless ``needs`` holds a
    dask Delayed (a partition of a dask frame), whose value it then takes.
    """

    read: Callable[..., Iterator[Rows]]
    crs: str
    needs: Any = None


@dataclass(frozen=True)
class Source:
    """An opened input, of which only headers and metadata have been read.

    Attributes
    ----------
    crs
        The CRS of the release: the one asked for, else the input's own, else EPSG:4326.
    paths
        The resolved path or URL of each file, and its path at each link that led to it. Empty
        for data in memory.
    """

    parts: list[Part]
    crs: str
    paths: tuple[str, ...] = ()
