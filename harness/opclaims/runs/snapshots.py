"""Compare a run's records with their baselines, or record them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from opclaims.errors import DataError
from opclaims.records.baselines import Baselines, dtype_and_scale
from opclaims.records.comparison import Comparison
from opclaims.records.files import Record, read_record
from opclaims.records.results_file import Entry
from opclaims.results.study import Study
from opclaims.writing import to_json, write_text

# Tells the test runner of a snapshot: its file, whether there was one, and whether that one will do.
Submit = Callable[[Path, bool, bool], None]


@dataclass(frozen=True)
class Snapshots:
    baselines: Baselines
    recording: Literal["all", "new"] | None = None
    command: str = ""  # that records them

    def missing(self, study: Study, place: Path) -> Entry | None:
        """Its entry, if there is nothing to compare with and nothing will be recorded."""
        if self.baselines.find(study, place) or self.recording:
            return None
        message = f"no baseline for {study.choice.name}; record one with: {self.command}"
        if self.baselines.other:
            message = f"{self.baselines.other} has no snapshot of some of these tests"
        return self._entry(study, place, "missing") | {"message": message}

    def stored(self, study: Study, place: Path) -> dict[str, Any]:
        """A damaged snapshot counts as none here. Comparing with it reports the damage."""
        return _if_sound(self.baselines.find(study, place))

    def name(self, study: Study, place: Path) -> str:
        return f"{dtype_and_scale(study)}/{place.as_posix()}"

    def check(self, study: Study, record: Record, stimuli: Record | None, submit: Submit) -> Entry:
        """`stimuli` are kept beside a table, and only explain why it moved."""
        path = self.baselines.find(study, record.place)
        if self.recording == "all" or not path:
            if stimuli and _if_sound(own := self.baselines.own(study, stimuli.place)) != stimuli.content:
                write_text(own, to_json(stimuli.content))
            old = _if_sound(path := self.baselines.own(study, record.place))
            found = Comparison().add(record.place, old, record.content)
            current = not (found.drifted or found.outdated)
            if not current:
                write_text(path, to_json(record.content))
            submit(path, bool(old), current)
            return self._entry(study, record.place, "matches" if current else "recorded")
        found = Comparison()
        for each in filter(None, [stimuli, record]):
            if earlier := self.baselines.find(study, each.place):
                found.add(each.place, read_record(earlier), each.content)
        submit(path, True, not found.drifted)
        entry = self._entry(study, record.place, "drifted" if found.drifted else "matches") | {"changed": found.causes}
        return entry | {"message": found.render()} if found.drifted else entry

    def _entry(self, study: Study, place: Path, state: str) -> Entry:
        return {"model": study.choice.name, "file": self.name(study, place), "state": state}


def _if_sound(path: Path | None) -> dict[str, Any]:
    try:
        return read_record(path) if path else {}
    except DataError:
        return {}
