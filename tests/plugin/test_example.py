"""The worked example of docs/own-claims.md, as another project."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from command import opclaims

DOCS = Path(__file__).parents[2] / "docs"
FILES = [path for path in (DOCS / "example").iterdir() if path.is_file()]


def test_the_example_is_short_and_is_what_the_docs_show():
    assert sum(len(path.read_text().splitlines()) for path in FILES) < 30
    assert all(path.read_text() in (DOCS / "own-claims.md").read_text() for path in FILES)


@pytest.mark.hub
def test_the_example_runs(tmp_path):
    project = shutil.copytree(DOCS / "example", tmp_path / "project")
    done = opclaims(project, "--domain=elements.csv", "--snapshot-update", program="pytest")
    assert done.status == 0, done.output
    assert list(done.verdicts) == [("my-swap-beats-noise", "elements")]
    script = subprocess.run([sys.executable, "script.py"], cwd=project, capture_output=True, text=True, check=True)
    assert "'low'" in script.stdout
    assert "gold" in script.stdout
