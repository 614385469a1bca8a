"""Where the claims, data and snapshots that come with the project live."""

from pathlib import Path

PACKAGE = Path(__file__).parent
# A wheel carries them inside the package; a checkout has them at its root.
_ROOT = PACKAGE if (PACKAGE / "data").is_dir() else PACKAGE.parent.parent

CLAIMS = _ROOT / "claims"
DATA = _ROOT / "data"
SNAPSHOTS = _ROOT / "snapshots"
