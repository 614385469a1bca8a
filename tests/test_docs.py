"""The programs in today's docs."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


def test_the_example_is_what_its_page_shows():
    files = [path for path in (DOCS / "example").iterdir() if path.is_file()]
    assert all(path.read_text() in (DOCS / "own-claims.md").read_text() for path in files)


@pytest.mark.hub
@pytest.mark.long
def test_the_notebook_runs():
    pages = (path.read_text() for path in (ROOT / "README.md", DOCS / "library.md"))
    cells = [cell for page in pages for cell in re.findall(r"```python\n(.*?)```", page, re.DOTALL)]
    done = subprocess.run([sys.executable, "-c", "".join(cells)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Tokyo" in done.stdout
    assert "'by_operator': {'capital':" in done.stdout
