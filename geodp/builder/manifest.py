"""What a finished build says about itself."""

from geodp.builder.first_look import FirstLook
from geodp.domain.axes.product import Axes
from geodp.domain.budget import WHOLE, Budget
from geodp.domain.job import Job
from geodp.domain.job.reading import Reading
from geodp.domain.manifest import Manifest
from geodp.mechanisms import as_mechanism
from geodp.trusted.curator import Curator


def manifest_of(
    job: Job,
    axes: Axes,
    curator: Curator,
    look: FirstLook,
    public_inputs: tuple[str, ...],
) -> Manifest:
    """The facts that maps and tables share. Call it once the whole budget is spent."""
    pure = not curator.calibration.gaussian
    return Manifest(
        budget=Budget(epsilon=job.budget.epsilon) if pure else job.budget,
        unused_delta=job.budget.delta if pure else None,
        unit=job.unit,
        lattice=axes.lattice,
        mechanism=str(as_mechanism(job.method.mechanism)),
        stages={stage: share / WHOLE for stage, share in curator.stages.items()},
        fates=look.fates,
        fates_margin=look.margin,
        slices=axes.slices.labels if axes.slices else (),
        slice_axis=axes.slices,
        time_reading=_time_reading(job.reading),
        public_inputs=public_inputs,
        count=job.measuring.count,
        value=job.measuring.value and "".join(filter(str.isprintable, job.measuring.value)),
        value_range=job.measuring.value_range,
        zone_rule=job.zoning.rule,
        within=job.zoning.within,
        about=job.about,
    )


def _time_reading(reading: Reading) -> dict[str, str]:
    """With escapes for what cannot be printed, such as a tab."""
    if reading.time is None:
        return {}
    options = {"time": str(reading.time_source)} | reading.time_options
    return {name: repr(text)[1:-1] for name, text in options.items()}
