"""results.json: what a run was asked for, and what it found."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from opclaims.errors import DataError
from opclaims.records import migration
from opclaims.records.files import read_formatted

RESULTS = "results.json"
LISTS = ("findings", "claims", "figures", "snapshots", "experiments", "newly_recorded", "errors")

Entry = dict[str, Any]
Results = dict[str, Any]


class _Results(BaseModel):
    finished: bool
    selected: Entry
    models: list[Entry]
    findings: list[Entry] = []
    claims: list[Entry]
    figures: list[Entry]
    experiments: list[Entry]
    errors: list[Entry]


def read_results(run: Path) -> Results:
    results = read_formatted(run / RESULTS, _Results)
    return migration.results(results) if results["format"] == 1 else results


def run_folder(path: Path) -> Path:
    """The folder itself if it is a run's, else the latest run in it."""
    if not (found := latest_run(path.parent if path.name == RESULTS else path)):
        raise DataError(f"{path}: no {RESULTS} here, or in a folder here")
    return found


def latest_run(path: Path) -> Path | None:
    runs = [found for found in (path / RESULTS, *path.glob(f"*/{RESULTS}")) if found.is_file()]
    return max(runs, key=lambda run: run.stat().st_mtime_ns).parent if runs else None
