"""The public inputs of a build: region, exclusions, prior and workload."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from geodp.builder.prior import PriorSource
from geodp.builder.workload import Workload
from geodp.domain.arrays import Floats
from geodp.domain.axes.lattice import Lattice
from geodp.domain.axes.slices import Slices
from geodp.domain.bounds import Bounds
from geodp.domain.errors import GeodpError
from geodp.domain.job import Job
from geodp.domain.limits import MAX_NODES
from geodp.domain.spelling import spelled
from geodp.mechanisms.base import Hints
from geodp.release.tree import Tree

if TYPE_CHECKING:
    from geodp.geometry.mask import Mask

log = logging.getLogger("geodp")

_LEAST_SPARE = 1024

IsInput = Callable[[Sequence[Any]], bool]


class PublicInputs:
    """Read and checked before any budget is spent.

    Parameters
    ----------
    is_input
        Tells whether some objects or files are the private input, which may not be used here.
    """

    def __init__(self, job: Job, crs: str, is_input: IsInput = lambda _: False) -> None:
        self._job, area, method = job, job.area, job.method
        hint = method.query_sizes if method.workload is None else method.workload
        given = {
            "region": area.region,
            "exclude": area.exclude,
            "prior": method.prior,
            "workload": hint,
        }
        self.names = tuple(name for name, value in given.items() if value is not None)
        bounds = None if area.private else area.bounds
        self._prior = None if method.prior is None else PriorSource(method.prior, job.reading, crs)
        if self._prior:
            _refuse_private("prior", (method.prior, *self._prior.paths), is_input)
        _refuse_private("workload", [hint] if hint is not None else [], is_input)
        self.mask: Mask | None = None
        if area.region is not None or area.exclude is not None:
            from geodp.geometry import mask

            self.mask = mask.Mask.read(crs, area.region, area.exclude, bounds)
        if area.private and area.region is not None:
            raise GeodpError("--region gives the bounds for free. Leave out --bounds private.")
        self._workload = None
        if hint is not None:
            self._workload = Workload(method.workload, method.query_sizes, crs, bounds)

    def region_bounds(self) -> Bounds:
        """The bounds of ``--region``, for a job that gives no others."""
        assert self.mask is not None
        return self.mask.region_bounds()

    def workload(self, lattice: Lattice) -> Floats | None:
        """The rectangles that will be asked, in lattice coordinates."""
        if self._workload is None:
            return None
        if len(rectangles := self._workload.rectangles(lattice)):
            return rectangles
        self._missed("--workload")
        return None

    def leaving_room(self, hints: Hints) -> Hints:
        """The mechanism's hints: a prior and a mask each keep an eighth of the limit on cells."""
        steps = (self._prior is not None) + (self.mask is not None)
        limit = hints.cell_limit - steps * (hints.cell_limit // 8)
        return replace(hints, max_cells=min(hints.max_cells, limit), cell_limit=limit)

    def shaper(self, hints: Hints) -> Callable[[Tree], Tree]:
        """The post-processing that the prior and the mask call for, within the limit on cells."""
        lattice, max_cells = hints.lattice, hints.max_cells
        steps: list[Callable[[Tree, int], Tree]] = []
        if self._prior and (prior := self._prior.read(lattice)):
            steps.append(prior.applied)
        elif self._prior:
            self._missed("--prior")
        if self.mask:
            from geodp.inference.masking import MaskedCells

            stencil = MaskedCells(self.mask, lattice)
            for option in stencil.misses():
                self._missed(option)
            stencil.check(min(max(max_cells // 8, _LEAST_SPARE), hints.cell_limit // 8))
            steps.append(stencil.applied)
        slices = Slices.parse(self._job.slicing)
        most_nodes = MAX_NODES // (len(slices.labels) // hints.slices if slices else 1)

        def shaped(tree: Tree) -> Tree:
            # Each step may add a quarter of max_cells, or an eighth once that has been reached.
            for done, step in enumerate(steps):
                spare = min(max(max_cells - len(tree.leaves), max_cells // 8), max_cells // 4)
                room = min(hints.cell_limit - len(tree.leaves), (most_nodes - len(tree.rects)) // 2)
                tree = step(tree, min(max(spare, _LEAST_SPARE), room // (len(steps) - done)))
            return tree

        return shaped

    def _missed(self, option: str) -> None:
        message = f"{option} has nothing within the bounds."
        if not self._job.area.private:
            raise GeodpError(f"{message} Check its CRS, and that its coordinates are x first.")
        # The bounds have been paid for, and the user could not know them.
        log.warning("Warning: %s It has no effect.", spelled(message))


def _refuse_private(name: str, public: Sequence[Any], is_input: IsInput) -> None:
    if is_input(public):
        raise GeodpError(
            f"--{name} holds the private input itself, and would be published without protection. "
            "Use data that is already public, or leave it out."
        )
