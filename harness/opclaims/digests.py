"""Content hashes."""

import hashlib
import json
from pathlib import Path


def digest(*values: object) -> str:
    """A hash of JSON values. The order of a mapping counts, as it does in a grid."""
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
