"""What the experiments keep in the cache."""

from typing import cast

from opclaims.catalog.papers import Job
from opclaims.papers.operators import bands
from opclaims.papers.operators.terms import LENS_BLOCK, LENS_PASSAGES
from opclaims.stimuli.grid import Grid

_POSITIONS = 4  # the query, the entity, the operand's token, and the query in a rewording


def storage(job: Job) -> int:
    """In float32 at each sampled layer: the grids' states, and a matrix for each block of the lens's passages."""
    grids = [cast(Grid, domain.stimuli) for domain in job.domains]
    states = sum(len(grid.operands) * len(grid.operators) * (len(grid.frames) + _POSITIONS - 1) for grid in grids)
    lens = job.width * job.scale.pick(*LENS_PASSAGES) // LENS_BLOCK if "jlens" in job.markers else 0
    return 4 * len(bands.sampled(job.depth)) * job.width * (states + lens)
