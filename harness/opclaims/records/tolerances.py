"""How far a figure may move: by its kind, or as a project says."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from opclaims.errors import OpclaimsError
from opclaims.judging.criteria import NEGLIGIBLE
from opclaims.kinds import KINDS, Tolerance

_REGRESSION = "regression"
_NUMBER = r"\d+(?:\.\d*)?|\.\d+"
_LINE = re.compile(rf"(\w+)=(?:({_NUMBER})(?:\+(?=.)|$))?(?:({_NUMBER})%)?")


@dataclass(frozen=True)
class Tolerances:
    own: Mapping[str, Tolerance] = field(default_factory=dict)  # by kind, for any dtype
    regression: float = NEGLIGIBLE  # the share by which a deciding figure may fall

    @classmethod
    def parse(cls, lines: Iterable[str]) -> "Tolerances":
        """Each is such as "margin = 0.05 + 1%". The last for a kind counts."""
        own = {}
        for line in lines:
            if not ((found := _LINE.fullmatch("".join(line.lower().split()))) and (found[2] or found[3])):
                raise OpclaimsError(f"the tolerance {line!r} is not like 'margin = 0.05 + 1%' or 'regression = 25%'")
            if found[1] not in (*KINDS, _REGRESSION):
                raise OpclaimsError(f"the tolerance {line!r} names none of {', '.join(KINDS)} and {_REGRESSION}")
            own[found[1]] = Tolerance(float(found[2] or 0), float(found[3] or 0) / 100)
        absolute, share = own.pop(_REGRESSION, Tolerance(0, NEGLIGIBLE))
        if absolute or share >= 1:
            raise OpclaimsError("the tolerance for a regression is a percentage under 100, such as 'regression = 25%'")
        return cls(own, share)

    def allowed(self, kind: str, baseline: float, float32: bool) -> float:
        if kind in self.own:
            return self.own[kind].absolute + self.own[kind].relative * abs(baseline)
        return KINDS[kind].allowed(baseline, float32)
