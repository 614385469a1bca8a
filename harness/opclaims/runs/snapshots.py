"""Compare a run's records with their baselines, or record them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from opclaims.errors import DataError
from opclaims.records.baselines import Baselines, dtype_and_scale
from opclaims.records.comparison import Comparison
from opclaims.records.files import Record, read_record, replicates_path
from opclaims.records.results_file import Entry
from opclaims.releases import predates
from opclaims.results.study import Study

# Tells the test runner of a snapshot: its file, whether there was one, and whether that one will do.
Submit = Callable[[Path, bool, bool], None]


@dataclass(frozen=True, eq=False)
class Snapshots:
    baselines: Baselines
    recording: Literal["all", "new"] | None = None
    command: str = ""  # that records them
    _releases: dict[Study, set[str]] = field(default_factory=dict)  # that wrote each study's baseline

    def missing(self, study: Study, place: Path, since: str) -> Entry | None:
        """Its entry, if there is nothing to compare with and nothing will be recorded."""
        if self.baselines.find(study, place) or self.recording:
            return None
        if since and study not in self._releases:
            self._releases[study] = {_if_sound(path).get("release", "") for path in self.baselines.files(study)} - {""}
        if since and any(predates(release, since) for release in self._releases[study]):
            return self._entry(study, place, "new")
        message = f"no baseline for {study.choice.name}; record one with: {self.command}"
        if self.baselines.other:
            message = f"{self.baselines.other} has no snapshot of some of these tests"
        return self._entry(study, place, "missing") | {"message": message}

    def stored(self, study: Study, place: Path) -> dict[str, Any]:
        """A verdict, under the study's seed or else the default one. A damaged snapshot counts as none here."""
        return _if_sound(self.baselines.find(study, place) or self.baselines.find(study, place, seed=0))

    def name(self, study: Study, place: Path) -> str:
        return f"{dtype_and_scale(study)}/{place.as_posix()}"

    def check(self, study: Study, record: Record, stimuli: Record | None, submit: Submit) -> Entry:
        """`stimuli` are kept beside a table, and only explain why it moved."""
        path = self.baselines.find(study, record.place)
        if self.recording == "all" or not path:
            if stimuli and _if_sound(own := self.baselines.own(study, stimuli.place)) != stimuli.content:
                stimuli.write(own)
            old = _if_sound(path := self.baselines.own(study, record.place))
            found = Comparison().add(record.place, old, record.content)
            whole = not record.replicates or replicates_path(path).is_file()
            if not (current := whole and not (found.drifted or found.outdated)):
                record.write(path)
            submit(path, bool(old), current)
            return self._entry(study, record.place, "matches" if current else "recorded")
        found = Comparison()
        for each in filter(None, [stimuli, record]):
            if earlier := self.baselines.find(study, each.place):
                found.add(each.place, read_record(earlier), each.content)
        submit(path, True, not found.drifted)
        state = "drifted" if found.drifted else "matches" if found.compared else "new"
        entry = self._entry(study, record.place, state) | {"changed": found.causes, "redefined": found.redefined}
        return entry | {"message": found.render()} if found.drifted else entry

    def _entry(self, study: Study, place: Path, state: str) -> Entry:
        return {"model": study.choice.name, "file": self.name(study, place), "state": state}


def _if_sound(path: Path | None) -> dict[str, Any]:
    try:
        return read_record(path) if path else {}
    except DataError:
        return {}
