"""Compare a finished run with its baselines as a whole, since an interval must allow for every figure compared."""

from collections.abc import Sequence
from pathlib import Path

from opclaims.records import changes
from opclaims.records.comparison import Comparison
from opclaims.records.files import STIMULI, Record
from opclaims.records.results_file import Entry
from opclaims.runs.plan import Plan


def changes_of(model: Entry, snapshots: Sequence[Entry], plan: Plan) -> Entry | None:
    """`snapshots` are the entries of the model's snapshot tests. None if there is nothing to say."""
    by_regression = plan.gate == "regressions"
    if not any(entry["state"] == "drifted" or (by_regression and "baseline" in entry) for entry in snapshots):
        return None
    pairs = {Path(entry["file"]): Path(entry["baseline"]) for entry in snapshots if "baseline" in entry}
    stimuli = {new.with_name(STIMULI): old.with_name(STIMULI) for new, old in pairs.items()}
    comparison = Comparison(plan.tolerances)
    for new, old in sorted((pairs | {new: old for new, old in stimuli.items() if old.is_file()}).items()):
        comparison.add(Path(*new.parts[1:]), Record.read(old), Record.read(plan.folder / model["folder"] / new))
    found = changes.regressions(comparison)
    lines = changes.verdict_of_gate(comparison, found) if by_regression else changes.text(comparison).splitlines()
    return {"model": model["model"], "verdicts_compared": comparison.verdicts, "regressions": found, "lines": lines}
