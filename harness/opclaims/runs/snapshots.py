"""Compare a run's records with their baselines, or record them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from opclaims.errors import DataError
from opclaims.records import changes
from opclaims.records.baselines import dtype_and_scale
from opclaims.records.comparison import Comparison
from opclaims.records.files import JUDGED, Record
from opclaims.records.results_file import Entry
from opclaims.releases import predates
from opclaims.results.study import Study
from opclaims.runs.plan import Plan

# Tells the test runner of a snapshot: its file, whether there was one, and whether that one will do.
Submit = Callable[[Path, bool, bool], None]


@dataclass(frozen=True, eq=False)
class Snapshots:
    plan: Plan
    recording: Literal["all", "new"] | None = None
    command: str = ""  # that records them
    _baselines: dict[Study, list[Record]] = field(default_factory=dict)

    def missing(self, study: Study, place: Path, since: str) -> Entry | None:
        """Its entry, if there is nothing to compare with and nothing will be recorded."""
        baselines = self.plan.baselines
        if baselines.find(study, place) or self.recording:
            return None
        if since and any(predates(record.content["release"], since) for record in self._baseline(study)):
            return self._entry(study, place, "new")
        message = f"no baseline for {study.choice.name}; record one with: {self.command}"
        if baselines.other:
            message = f"{baselines.other} has no snapshot of some of these tests"
        return self._entry(study, place, "missing") | {"message": message}

    def stored(self, study: Study, place: Path) -> dict[str, Any]:
        """A verdict, under the study's seed or else the default one. A damaged snapshot counts as none here."""
        find = self.plan.baselines.find
        return old.content if (old := _if_sound(find(study, place) or find(study, place, seed=0))) else {}

    def name(self, study: Study, place: Path) -> str:
        return f"{dtype_and_scale(study)}/{place.as_posix()}"

    def check(self, study: Study, record: Record, stimuli: Record | None, submit: Submit) -> Entry:
        """`stimuli` are kept beside a table, and only explain why it moved."""
        baselines = self.plan.baselines
        if self.recording == "all" or not (path := baselines.find(study, record.place)):
            if stimuli:
                self._record(study, stimuli)
            existed, current = self._record(study, record)
            submit(baselines.own(study, record.place), existed, current)
            return self._entry(study, record.place, "matches" if current else "recorded")
        found = Comparison(self.plan.tolerances)
        for each in filter(None, [stimuli, record]):
            if earlier := baselines.find(study, each.place):
                found.add(each.place, Record.read(earlier), each)
        submit(path, True, not found.drifted or self.plan.gate == "regressions")
        state = "drifted" if found.drifted else "matches" if found.compared else "new"
        entry = self._entry(study, record.place, state) | {"baseline": str(path), "changed": list(found.causes)}
        entry |= {"other_subject": found.other_subject, "redefined": found.redefined}
        return entry | {"message": self._explained(study, found)} if found.drifted else entry

    def _record(self, study: Study, record: Record) -> tuple[bool, bool]:
        """Whether there was one, and whether it was left as it is."""
        old = _if_sound(path := self.plan.baselines.own(study, record.place), with_bulk=True)
        found = Comparison(self.plan.tolerances).add(record.place, old, record) if old else None
        whole = old and old.has_its_bulk()
        if not (current := bool(found and whole and not (found.drifted or found.other_subject or found.outdated))):
            record.write(path)
        return bool(old), current

    def _explained(self, study: Study, found: Comparison) -> str:
        for each in self._baseline(study):
            if each.place.parent.name == JUDGED[0]:
                found.attend_to(Path(*each.place.parts[-3:]), each.content)
        return changes.text(found)

    def _baseline(self, study: Study) -> list[Record]:
        if study not in self._baselines:
            self._baselines[study] = list(filter(None, map(_if_sound, self.plan.baselines.files(study))))
        return self._baselines[study]

    def _entry(self, study: Study, place: Path, state: str) -> Entry:
        return {"model": study.choice.name, "file": self.name(study, place), "state": state}


def _if_sound(path: Path | None, with_bulk: bool = False) -> Record | None:
    try:
        record = Record.read(path) if path else None
        if record and with_bulk:
            record.bulk()
    except DataError:
        return None
    return record
