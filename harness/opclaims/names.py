"""Folder names for things that users name."""

import re
from pathlib import Path

from opclaims.digests import digest


def safe(text: str) -> str:
    """Text as one harmless part of a path."""
    return re.sub(r"[^\w.@+-]", "_", text.replace("/", "--")).lstrip(".")[:100] or "_"


def slug(path: Path, detail: str = "") -> str:
    """A name for a user's file or folder that another of the same name does not share.

    A path under the working directory counts from there, so that a project keeps its baselines when it is cloned.
    """
    whole, here = path.expanduser().absolute(), Path.cwd()
    whole = whole.resolve() if ".." in whole.parts else whole
    place = whole.relative_to(here) if whole.is_relative_to(here) else whole
    return f"{safe(whole.name)}-{digest(place.as_posix(), detail)[:6]}"
