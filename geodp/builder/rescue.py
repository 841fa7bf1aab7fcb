"""Keeping a release that is paid for, when it cannot be saved where it was to go."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from geodp.api.release import Release
from geodp.domain.errors import GeodpError


@contextmanager
def rescuing(release: Release) -> Iterator[None]:
    """If the block fails to save the release, save it in the temporary folder, and say so."""
    try:
        yield
    except GeodpError as error:
        try:
            spare = Path(tempfile.gettempdir(), f"rescued-{os.urandom(4).hex()}.geodp")
            release.save(spare)
        except (GeodpError, OSError):
            raise GeodpError(f"{error} The budget stays charged.") from None
        raise GeodpError(
            f"{error} The release is safe in {spare}: move it, and do not build again."
        ) from None
