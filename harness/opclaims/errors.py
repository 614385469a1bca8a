"""The errors that a user can act on. Interfaces print them without a traceback."""

import re
import textwrap


class OpclaimsError(Exception):
    """Something that the user asked for cannot be done; the message says why."""


class DataError(OpclaimsError):
    """A file is unreadable or breaks its format."""


class ModelError(OpclaimsError):
    """A model cannot be fetched, loaded or trusted."""


class Unmeasurable(ModelError):
    """This model has no such quantity. The claims that need it are inconclusive, and the rest run."""


def first_line(error: object) -> str:
    """The gist of another library's error."""
    return next((line.strip() for line in str(error).splitlines() if line.strip()), type(error).__name__)


def cause(error: BaseException) -> str:
    """Another library's error on one line, since its first may only say that something failed."""
    text = " ".join(re.sub(r"\x1b\[[\d;]*m", "", str(error)).split()).rstrip(".")
    return textwrap.shorten(f"no {text}" if isinstance(error, KeyError) else text, 500) or type(error).__name__
