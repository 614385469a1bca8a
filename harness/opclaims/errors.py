"""The errors that a user can act on. Interfaces print them without a traceback."""


class OpclaimsError(Exception):
    """Something that the user asked for cannot be done; the message says why."""


class DataError(OpclaimsError):
    """A file is unreadable or breaks its format."""


class ModelError(OpclaimsError):
    """A model cannot be fetched, loaded or trusted."""


def first_line(error: BaseException) -> str:
    """The gist of another library's error."""
    return next((line.strip() for line in str(error).splitlines() if line.strip()), type(error).__name__)
