"""Paired differences between two models' figures, with intervals that hold for all of them at once."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from opclaims.judging.judge import DECISIVE
from opclaims.kinds import REPLICATES, Figure

_DECIDING = round(DECISIVE * (1 + REPLICATES)) - 1  # the place among the sorted replicates
_TAIL = 8  # the largest errors of a figure, whose mean is its tail


class Difference(NamedTuple):
    table: str
    name: str
    old: Figure
    new: Figure
    beyond_noise: bool  # past its numerical tolerance
    deciding: bool  # whether a claim that the old model could be judged on counts it as its strength
    reach: float = 0.0  # from the change to either end of its interval
    regressed: bool = False

    @property
    def change(self) -> float:
        return float(self.new.value - self.old.value)

    @property
    def is_real(self) -> bool:
        return self.beyond_noise and abs(self.change) > self.reach


def with_intervals(differences: Sequence[Difference], allowed_fall: float) -> list[Difference]:
    """A deciding figure has regressed if it is under the old one by more than `allowed_fall`, and clearly so."""
    kept, deciding = 1 - allowed_fall, [at for at, each in enumerate(differences) if each.deciding]
    reaches = _reaches([list(map(abs, _errors(each, 1))) for each in differences])
    # The truth is above what was measured by as much as a replicate is.
    rises = dict(zip(deciding, _reaches([_errors(differences[at], kept) for at in deciding]), strict=True))

    def regressed(at: int, each: Difference) -> bool:
        clear = at in rises and each.new.value + rises[at] < kept * each.old.value
        return clear and each.beyond_noise and each.old.value > 0

    return [each._replace(reach=reaches[at], regressed=regressed(at, each)) for at, each in enumerate(differences)]


def _errors(difference: Difference, weight: float) -> list[float]:
    """How far each replicate of new - weight * old is from its measured value."""
    old, new = ([each - at.value for each in at.replicates] or [0.0] * REPLICATES for at in difference[2:4])
    return [after - weight * before for before, after in zip(old, new, strict=True)]


def _reaches(errors: list[list[float]]) -> list[float]:
    """Each figure's tail, scaled alike until 95% of the replicates are within all of them.

    The tail is measured far out, so that one figure with a long tail does not widen every interval.
    """
    ordered = list(map(sorted, errors))
    tails = [max(0.0, fmean(own[-_TAIL:])) for own in ordered]
    relative = ([each / tail for each in own] for tail, own in zip(tails, errors, strict=True) if tail)
    worst = sorted(map(max, zip(*relative, strict=True)))
    return [tail and max(own[_DECIDING], tail * worst[_DECIDING]) for tail, own in zip(tails, ordered, strict=True)]
