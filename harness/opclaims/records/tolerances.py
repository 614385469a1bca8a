"""How far a figure may move between two runs of the same measurement."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from opclaims.catalog import registry

# As [absolute, relative], for any figure that its paper gives no rule for. They suit logits and divergences.
_DEFAULT: dict[str, Any] = {"margin": {"pattern": "", "float32": [0.01, 0.001], "bfloat16": [0.5, 0.05]}}


class Tolerances:
    def __init__(self, experiment: str) -> None:
        paper = registry.paper_of(experiment)
        self._experiment, self._rules = experiment, _read(paper.tolerances if paper else None) | _DEFAULT

    def kind(self, figure: str) -> str:
        """The first whose pattern is found in `<experiment>.<figure>`."""
        name = f"{self._experiment}.{figure}"
        return next(kind for kind, rule in self._rules.items() if re.search(rule["pattern"], name))

    def allowed(self, figure: str, baseline: float, exact: bool) -> float:
        """`exact` is for two float32 runs; any other dtype is held to bfloat16's noise."""
        absolute, relative = self._rules[self.kind(figure)]["float32" if exact else "bfloat16"]
        return float(absolute + relative * abs(baseline))


@cache
def _read(path: Path | None) -> dict[str, dict[str, Any]]:
    return tomllib.loads(path.read_text(encoding="utf-8")) if path else {}
