"""How far a figure may move between two runs of the same measurement."""

import re
import tomllib
from functools import cache
from typing import Any

from opclaims.shipped import DATA


@cache
def _rules() -> dict[str, dict[str, Any]]:
    return tomllib.loads((DATA / "tolerances.toml").read_text(encoding="utf-8"))


def kind(figure: str) -> str:
    """The first kind whose pattern is found in `<experiment>.<path>`."""
    return next(name for name, rule in _rules().items() if re.search(rule["pattern"], figure))


def tolerance(figure: str, baseline: float, exact: bool) -> float:
    """`exact` is for two float32 runs; any other dtype is held to bfloat16's noise."""
    absolute, relative = _rules()[kind(figure)]["float32" if exact else "bfloat16"]
    return float(absolute + relative * abs(baseline))
