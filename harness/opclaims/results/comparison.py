"""What differs between two sets of records: first the causes, then the verdicts, then the numbers."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from opclaims.results.figures import leaves, shown
from opclaims.results.tolerances import tolerance

_NAMED = 6  # stimuli named in a cause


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
    notes: list[str] = field(default_factory=list)
    compared: int = 0

    @property
    def drifted(self) -> bool:
        return bool(self.verdicts or self.moves or self.unmatched)

    def add(self, place: Path, old: dict[str, Any], new: dict[str, Any]) -> "Comparison":
        """Compare two records of one kind."""
        name = place.with_suffix("").as_posix()
        if "stimuli" in new:
            self._stimuli(place.parent.as_posix(), old.get("stimuli", {}), new["stimuli"])
            return self
        before, after = old.get("provenance", {}), new.get("provenance", {})
        self._provenance(before, after)
        if "verdict" in new:
            self.compared += 1
            if old.get("verdict") != new["verdict"]:
                self.verdicts.append((name.replace("/verdicts/", "/"), old.get("verdict", "none"), new["verdict"]))
        else:
            exact = before.get("dtype") == after.get("dtype") == "float32"
            self._numbers(name, dict(leaves(old.get("summary", {}))), dict(leaves(new.get("summary", {}))), exact)
        return self

    def _cause(self, cause: str) -> None:
        if cause not in self.causes:
            self.causes.append(cause)

    def _provenance(self, old: dict[str, Any], new: dict[str, Any]) -> None:
        for key in ("weights", "adapter", "tokenizer", "data"):
            if old.get(key) != new.get(key):
                self._cause(key)
        before, after = ({**side, **side.get("libraries", {})} for side in (old, new))
        for key in (
            "dtype",
            "scale",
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
                self._cause(f"{domain}: {len(names)} of {len({**old, **new})} stimuli {what}: {listed}")

    def _numbers(self, name: str, old: dict[str, Any], new: dict[str, Any], exact: bool) -> None:
        self.unmatched += [f"{name} {path}" for path in sorted(old.keys() ^ new.keys())]
        # A best layer may jump on a near-tie. Its curve is still compared, and the figures read at that layer are not.
        moved = tuple(path[:-5] for path in old if path.split(".")[-1] == "layer" and old[path] != new.get(path))
        for path in sorted(old.keys() & new.keys()):
            if path.startswith(moved) and "by_layer" not in path:
                continue
            self.compared += 1
            before, after = old[path], new[path]
            if before == after:
                continue
            numeric = all(isinstance(value, int | float) for value in (before, after))
            allowed = tolerance(f"{Path(name).name}.{path}", before, exact) if numeric else 0.0
            excess = abs(after - before) / allowed if allowed else math.inf
            if excess > 1:
                self.moves.append(Move(excess, f"{name} {path}", before, after, allowed))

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
            "Notes": self.notes,
        }
        lines = []
        for title, items in sections.items():
            if items:
                cut = limit if items is moves or items is self.unmatched else len(items)
                listed = [f"`{item.replace('`', ' ')}`" if markdown else item for item in items[:cut]]
                listed += [f"and {len(items) - cut} more"] * (len(items) > cut)
                lines += [f"### {title}\n" if markdown else f"{title}:", *(f"- {item}" for item in listed), ""]
        return "\n".join(
            [*lines, f"{'Drift' if self.drifted else 'No drift'} in {self.compared} figures and verdicts."]
        )
