"""What the paper's claims share."""

from opclaims.judging.criteria import require
from opclaims.judging.selection import RELATIONAL, Domains

# What the paper says of countries, and so of a user's grid. Animals have claims of their own.
COUNTRY_LIKE = Domains("relational", without=("animals",))
ANIMALS = RELATIONAL.only("animals")


def require_ceiling(clean_rate: float) -> None:
    """For claims about generation, which are relative to how often clean prompts say their own answer."""
    require(clean_rate >= 0.3, "the clean prompts say their own answer under 30% of the time")
