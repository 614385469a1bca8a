"""What differs between two sets of records: first the causes, then the verdicts, then the numbers."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from opclaims.figures import leaves, shown
from opclaims.kinds import KINDS, MARGIN
from opclaims.records.files import SUBJECT
from opclaims.releases import latest, predates
from opclaims.summaries import holder

_NAMED = 6  # stimuli named in a cause
_WOBBLE = 0.1  # how far numerical noise can move a share of replicates


class Move(NamedTuple):
    excess: float  # the change, in tolerances
    place: str
    old: Any
    new: Any
    allowed: float


@dataclass
class Comparison:
    causes: list[str] = field(default_factory=list)  # changes of provenance, which alone are not drift
    verdicts: list[tuple[str, str, str]] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)  # figures that only one side has
    redefined: list[str] = field(default_factory=list)  # what a release between the two added or redefined
    notes: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)  # what should have been compared, and was not
    compared: int = 0
    outdated: bool = False  # the old record is of another model, other data or another criterion

    @property
    def drifted(self) -> bool:
        return bool(self.verdicts or self.moves or self.unmatched)

    def add(self, place: Path, old: dict[str, Any], new: dict[str, Any]) -> "Comparison":
        """Compare two records of one kind."""
        name = place.with_suffix("").as_posix()
        self.outdated |= any(old.get(key) != new.get(key) for key in ("release", "since", "criterion", "reads"))
        if "stimuli" in new:
            self._stimuli(place.parent.as_posix(), old.get("stimuli", {}), new["stimuli"])
            return self
        if _is_redefined(old, new):
            self.redefined.append(name.replace("/verdicts/", "/"))
            return self
        before, after = old.get("provenance", {}), new.get("provenance", {})
        for key in SUBJECT if "verdict" in new else (*SUBJECT, "data"):
            if before.get(key) != after.get(key):
                self._other(key)
        if "verdict" in new:
            if len({side["criterion"] for side in (old, new) if "criterion" in side}) > 1:
                self._cause(f"the criterion of {place.stem}")
            self.compared += 1
            if old.get("verdict") != new["verdict"] and not wobbles(old, new):
                self.verdicts.append((name.replace("/verdicts/", "/"), old.get("verdict", "none"), new["verdict"]))
        else:
            self._machinery(before, after)
            self.outdated |= before.get("token_ids") != after.get("token_ids") or _types(old) != _types(new)
            self._numbers(name, old, new, before.get("dtype") == after.get("dtype") == "float32")
        return self

    def _cause(self, cause: str) -> None:
        if cause not in self.causes:
            self.causes.append(cause)

    def _other(self, cause: str) -> None:
        self._cause(cause)
        self.outdated = True

    def _machinery(self, old: dict[str, Any], new: dict[str, Any]) -> None:
        before, after = ({**side, **side.get("libraries", {})} for side in (old, new))
        for key in (
            "dtype",
            "scale",
            "seed",
            "device",
            *sorted({*old.get("libraries", ()), *new.get("libraries", ())}),
        ):
            if before.get(key) != after.get(key):
                self._cause(f"{key}: {before.get(key, 'none')} -> {after.get(key, 'none')}")

    def _stimuli(self, domain: str, old: dict[str, str], new: dict[str, str]) -> None:
        changed = [name for name in {**old, **new} if old.get(name) != new.get(name)]
        edited = {name for name in changed if old.get(name, "").split(":")[0] != new.get(name, "").split(":")[0]}
        retokenized = [name for name in changed if name not in edited]
        for names, what in ((sorted(edited), "edited, added or removed"), (retokenized, "tokenize differently")):
            if names:
                listed = ", ".join(names[:_NAMED]) + (", ..." if len(names) > _NAMED else "")
                self._other(f"{domain}: {len(names)} of {len({**old, **new})} stimuli {what}: {listed}")

    def _numbers(self, name: str, old: dict[str, Any], new: dict[str, Any], exact: bool) -> None:
        before, after = (dict(leaves(side.get("summary", {}))) for side in (old, new))
        earlier, later = (new, old) if predates(new["release"], old.get("release", "")) else (old, new)
        added = set(dict(leaves(later.get("summary", {})))) - (before.keys() & after.keys())
        added = added if old.get("release") != new["release"] else set()
        self.redefined += [f"{name} {path}" for path in sorted(added)]
        self.unmatched += [f"{name} {path}" for path in sorted((before.keys() ^ after.keys()) - added)]
        for path in sorted(before.keys() & after.keys()):
            was, figure = (holder(side.get("figures", {}), path) or {} for side in (earlier, later))
            # A best layer may jump on a near-tie. Its curve is compared, and what was read there is not.
            if "layer" in figure and was.get("layer", figure["layer"]) != figure["layer"]:
                continue
            self.compared += 1
            if before[path] == after[path]:
                continue
            numeric = all(isinstance(side[path], int | float) for side in (before, after))
            allowed = KINDS[figure.get("kind", MARGIN.name)].allowed(before[path], exact) if numeric else 0.0
            excess = abs(after[path] - before[path]) / allowed if allowed else math.inf
            if excess > 1:
                self.moves.append(Move(excess, f"{name} {path}", before[path], after[path], allowed))

    def render(self, markdown: bool = False, limit: int = 15) -> str:
        moves = [
            f"{move.place}: {shown(move.old)} -> {shown(move.new)}"
            + (f" ({move.excess:.1f} times the tolerance of {move.allowed:.2g})" if move.allowed else "")
            for move in sorted(self.moves, key=lambda move: -move.excess)
        ]
        sections = {
            "What changed": self.causes or ["nothing that is recorded: suspect the code"] * self.drifted,
            "Verdicts that changed": [f"{place}: {old} -> {new}" for place, old, new in self.verdicts],
            "Numbers that moved": moves,
            "Figures on one side only": self.unmatched,
            "Not compared": self.gaps,
            "Added or redefined by a later release, and so not drift": self.redefined,
            "Notes": self.notes,
        }
        lines = []
        for title, items in sections.items():
            if items:
                cut = limit if any(items is long for long in (moves, self.unmatched, self.redefined)) else len(items)
                listed = [f"`{item.replace('`', ' ')}`" if markdown else item for item in items[:cut]]
                listed += [f"and {len(items) - cut} more"] * (len(items) > cut)
                lines += [f"### {title}\n" if markdown else f"{title}:", *(f"- {item}" for item in listed), ""]
        return "\n".join([*lines, self._conclusion()])

    def _conclusion(self) -> str:
        changed = len(self.verdicts) + len(self.moves) + len(self.unmatched)
        whole = f"{self.compared + len(self.unmatched)} figures and verdicts"
        if self.gaps:
            return f"The comparison is incomplete. Of the {whole} that it has, {changed} drifted."
        return f"Drift in {changed} of {whole}." if changed else f"No drift in {whole}."


def wobbles(old: dict[str, Any], new: dict[str, Any]) -> bool:
    """Whether two verdicts rest on nearly the same support, which has only moved across the line."""
    before, after = (dict(leaves(side.get("shares", {}))) for side in (old, new))
    moves = [abs(after[name] - before[name]) for name in before.keys() & after.keys()]
    return old.get("criterion") == new.get("criterion") and 0 < max(moves, default=0) <= _WOBBLE


def _is_redefined(old: dict[str, Any], new: dict[str, Any]) -> bool:
    releases, since = (
        {side.get("release", "") for side in (old, new)},
        latest(old.get("since", ""), new.get("since", "")),
    )
    reworded = len(releases) > 1 and old.get("criterion") != new.get("criterion")
    return reworded or any(predates(release, since) for release in releases)


def _types(record: dict[str, Any]) -> dict[str, tuple[str, str]]:
    return {name: (figure["kind"], figure["words"]) for name, figure in record.get("figures", {}).items()}
