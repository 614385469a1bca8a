"""Which release wrote a record, and whether it knew what a later one measures."""

from functools import cache
from importlib.metadata import version

from packaging.version import Version


@cache
def this_release() -> str:
    return version("opclaims")


def latest(*releases: str) -> str:
    """The empty text is older than any."""
    return max(releases, key=_order)


def predates(release: str, since: str) -> bool:
    return _order(release) < _order(since)


def _order(release: str) -> Version:
    return Version(release or "0")
