"""Where the claims, data and snapshots that come with the project live, and where the cache does."""

import os
from pathlib import Path

from platformdirs import user_cache_path

PACKAGE = Path(__file__).parent
# A wheel carries them inside the package; a checkout has them at its root.
_ROOT = PACKAGE if (PACKAGE / "data").is_dir() else PACKAGE.parent.parent

CLAIMS = _ROOT / "claims"
DATA = _ROOT / "data"
SNAPSHOTS = _ROOT / "snapshots"


def cache_folder() -> Path:
    return Path(os.environ.get("OPCLAIMS_CACHE") or user_cache_path("opclaims"))
