"""What the paper's claims share."""

from typing import Any

from opclaims.judging.criteria import require
from opclaims.judging.selection import RELATIONAL, Domains

# What the paper says of countries, and so of a user's grid. Animals have claims of their own.
COUNTRY_LIKE = Domains("relational", without=("animals",))
ANIMALS = RELATIONAL.only("animals")
# Twelve operands cannot tell whether two rates are alike, so those claims are also judged on a wide grid.
WIDE = RELATIONAL.only("countries-wide")
NARROW = Domains("relational", without=("countries-wide",))
NARROW_COUNTRY_LIKE = Domains("relational", without=("animals", "countries-wide"))


def require_swap(swap: Any) -> None:
    """For claims that are relative to the swap's effect."""
    require(swap.clean < 0 < swap.steered and swap.effect > 0, "the swap does not turn the margin")


def require_ceiling(clean_rate: float) -> None:
    """For claims about generation, which are relative to how often clean prompts say their own answer."""
    require(clean_rate >= 0.3, "the clean prompts say their own answer under 30% of the time")
