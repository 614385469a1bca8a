"""What differs between two sets of records: the causes, the verdicts, and the figures."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from opclaims.figures import leaves
from opclaims.kinds import COUNT, FIXED, KINDS, MARGIN, Figure
from opclaims.records import causes
from opclaims.records.files import JUDGED, Record
from opclaims.records.paired import Difference, with_intervals
from opclaims.records.tolerances import Tolerances
from opclaims.releases import latest, predates
from opclaims.summaries import holder

_WOBBLE = 0.1  # how far numerical noise can move a share of replicates


class Move(NamedTuple):
    """A figure beyond its numerical tolerance."""

    excess: float  # the change, in tolerances
    place: str
    old: Any
    new: Any
    allowed: float


class Turn(NamedTuple):
    """A verdict, or a finding's outcome, that changed."""

    is_claim: bool
    place: str
    old: str
    new: str


@dataclass
class Comparison:
    tolerances: Tolerances = field(default_factory=Tolerances)
    causes: dict[str, None] = field(default_factory=dict)  # changes of provenance, which alone are not drift
    cautions: dict[str, None] = field(default_factory=dict)  # why a difference may not be the models'
    turns: list[Turn] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)  # figures that only one side has
    redefined: list[str] = field(default_factory=list)  # what a release between the two added or redefined
    notes: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)  # what should have been compared, and was not
    figures: int = 0  # how many were compared
    verdicts: int = 0
    other_subject: bool = False  # the old records are of another model, or of other data
    outdated: bool = False  # an old record says something else of itself, whatever its figures
    _tables: dict[str, tuple[Record, Record]] = field(default_factory=dict)
    _read: dict[str, dict[str, bool]] = field(default_factory=lambda: defaultdict(dict))  # and whether it decides

    @property
    def drifted(self) -> bool:
        return bool(self.turns or self.moves or self.unmatched)

    @property
    def compared(self) -> int:
        return self.figures + self.verdicts

    def add(self, place: Path, old: Record, new: Record) -> "Comparison":
        """Compare two records of one kind."""
        name = name_of(place)
        self.outdated |= _identity(old.content) != _identity(new.content)
        if "stimuli" in new.content:
            self._other(*causes.of_stimuli(place.parent.as_posix(), old, new))
            self.cautions |= dict.fromkeys(causes.of_prompt(place.parent.name, old, new))
        elif _is_redefined(old.content, new.content):
            self.redefined.append(name)
        elif "verdict" in new.content:
            self._other(*causes.of_subject(old, new))
            self._verdict(place, name, old.content, new.content)
        else:
            self._other(*causes.of_subject(old, new))
            self.causes |= dict.fromkeys(causes.of_machinery(old, new))
            self._tables[name] = old, new
            self._numbers(name, old.content, new.content)
        return self

    def attend_to(self, place: Path, verdict: dict[str, Any], deciding: bool = True) -> None:
        """Pair the figures that a verdict's claim reads."""
        for key, decides in (("reads", False), ("strength", deciding)):
            for table, names in verdict.get(key, {}).items():
                own = self._read[(place.parent.parent.parent / table).as_posix()]
                own |= {name: decides or own.get(name, False) for name in names}

    def differences(self) -> list[Difference]:
        """Of each figure that a claim reads, where both sides have its replicates."""
        found = []
        for table, (old, new) in self._tables.items():
            before, after = (_figures(side, self._read[table]) for side in (old, new))
            for name in sorted(before.keys() & after.keys()):
                if not (self._read[table][name] or _has_known_doubt(before[name], after[name])):
                    continue
                allowed = self._allowed(after[name].kind.name, before[name].value, old.content, new.content)
                beyond = abs(after[name].value - before[name].value) > allowed
                found.append(Difference(table, name, before[name], after[name], beyond, self._read[table][name]))
        return with_intervals(found, self.tolerances.regression)

    def unpaired(self) -> list[str]:
        """The deciding figures that are gone, or have no replicates on one side."""
        lacking = []
        for table, sides in self._tables.items():
            deciding = {name: True for name, decides in self._read[table].items() if decides}
            before, after = (_figures(side, deciding) for side in sides)
            lacking += [f"{table} {name}" for name in deciding if name not in before or name not in after]
        return lacking

    def _other(self, *found: str) -> None:
        self.causes |= dict.fromkeys(found)
        self.other_subject |= bool(found)

    def _verdict(self, place: Path, name: str, old: dict[str, Any], new: dict[str, Any]) -> None:
        if len({side["criterion"] for side in (old, new) if "criterion" in side}) > 1:
            self.causes[f"the criterion of {place.stem}"] = None
        self.verdicts += 1
        self.attend_to(place, old)
        self.attend_to(place, new, deciding=False)
        if old.get("verdict") != new["verdict"] and not wobbles(old, new):
            self.turns.append(Turn(place.parent.name == JUDGED[0], name, old.get("verdict", "none"), new["verdict"]))

    def _numbers(self, name: str, old: dict[str, Any], new: dict[str, Any]) -> None:
        before, after = (dict(leaves(side.get("summary", {}))) for side in (old, new))
        earlier, later = (new, old) if predates(new["release"], old["release"]) else (old, new)
        shared, lone, added = before.keys() & after.keys(), before.keys() ^ after.keys(), set[str]()
        since = {path: (holder(later.get("figures", {}), path) or {}).get("since", "") for path in shared}
        redefined = {path for path in shared if since[path] and predates(earlier["release"], since[path])}
        if any(before[path] != after[path] and isinstance(before[path], bool) for path in redefined):
            added = lone  # a precondition, which says what else is measured, has turned by its new definition
        elif old["release"] != new["release"]:
            added = lone & (after if later is new else before).keys()
            added |= {path for path in lone if "optional" in (holder(earlier.get("figures", {}), path) or {})}
        self.redefined += [f"{name} {path}" for path in sorted(added | redefined)]
        self.unmatched += [f"{name} {path}" for path in sorted(lone - added)]
        for path in sorted(shared - redefined):
            was, figure = (holder(side.get("figures", {}), path) or {} for side in (earlier, later))
            # A best layer may jump on a near-tie. Its curve is compared, and what was read there is not.
            if "layer" in figure and was.get("layer", figure["layer"]) != figure["layer"]:
                continue
            self.figures += 1
            if before[path] != after[path]:
                numeric = all(isinstance(side[path], int | float) for side in (before, after))
                allowed = self._allowed(figure.get("kind", MARGIN.name), before[path], old, new) if numeric else 0.0
                excess = abs(after[path] - before[path]) / allowed if allowed else math.inf
                self.moves += [Move(excess, f"{name} {path}", before[path], after[path], allowed)] * (excess > 1)

    def _allowed(self, kind: str, baseline: float, *sides: dict[str, Any]) -> float:
        float32 = all(side.get("provenance", {}).get("dtype") == "float32" for side in sides)
        return self.tolerances.allowed(kind, baseline, float32)


def name_of(place: Path) -> str:
    return place.with_suffix("").as_posix().replace("/verdicts/", "/")


def wobbles(old: dict[str, Any], new: dict[str, Any]) -> bool:
    """Whether two verdicts rest on nearly the same support, which has only moved across the line."""
    before, after = (dict(leaves(side.get("shares", {}))) for side in (old, new))
    moves = [abs(after[name] - before[name]) for name in before.keys() & after.keys()]
    return old.get("criterion") == new.get("criterion") and 0 < max(moves, default=0) <= _WOBBLE


def _figures(record: Record, names: dict[str, bool]) -> dict[str, Figure]:
    """Those of the named numbers that can be paired. Format 1 has no replicates."""
    if not names or record.content["format"] == 1 or not record.has_its_bulk():
        return {}
    values, replicates, found = dict(leaves(record.content.get("summary", {}))), record.bulk(), {}
    for name in names:
        typed = holder(record.content.get("figures", {}), name)
        if typed and isinstance(values.get(name), int | float):
            found[name] = Figure(
                KINDS[typed["kind"]],
                typed["words"],
                values[name],
                tuple(replicates[name] if "interval" in typed else ()),
            )
    return found


def _has_known_doubt(*figures: Figure) -> bool:
    """Without replicates a count is certain, but nothing is known of how far another figure might move."""
    return any(figure.replicates or figure.kind in (COUNT, FIXED) for figure in figures)


def _is_redefined(old: dict[str, Any], new: dict[str, Any]) -> bool:
    releases, since = {old["release"], new["release"]}, latest(old.get("since", ""), new.get("since", ""))
    reworded = len(releases) > 1 and old.get("criterion") != new.get("criterion")
    return reworded or any(predates(release, since) for release in releases)


def _identity(record: dict[str, Any]) -> list[object]:
    types = {name: (figure["kind"], figure["words"]) for name, figure in record.get("figures", {}).items()}
    keys = ("release", "since", "criterion", "strength", "stimuli", "vocabulary", "prompt")
    return [types, record.get("provenance", {}).get("token_ids"), *map(record.get, keys)]
