"""``geodp combine``."""

from typing import Annotated

from cyclopts import Parameter


def combine(
    *releases: str, output: Annotated[str, Parameter(alias="-o")], overwrite: bool = False
) -> None:
    """Join releases of one place, such as a month's days, into one. It costs no privacy.

    The map is estimated afresh from all their measurements, so that their biases do not add up.
    The releases become its slices, and it states what they cost together. That takes --user to
    have named the same people in each, which a release does not record.

    Parameters
    ----------
    releases
        Files made by `geodp build`, with the same bounds, unit and mechanism. Those built with
        periods, such as `--slices 2024-03-01`, keep them; others are named after their files.
    output
        The release to write.
    overwrite
        Replace the output if it exists.
    """
    from geodp.api import combining
    from geodp.atomic import check_writable, output_path
    from geodp.cli.info import summary

    check_writable(output, overwrite)
    combined = combining.combine(releases)
    combined.save(output, overwrite)
    print(f"{summary(combined)}\n\nWrote {output_path(output)}")
