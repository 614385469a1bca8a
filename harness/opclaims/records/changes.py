"""A comparison in words: what changed, then findings and verdicts, then real moves, and drift last."""

from typing import NamedTuple

from opclaims.figures import counted, percent, shown
from opclaims.records.comparison import Comparison, Move, Turn
from opclaims.records.paired import Difference

FEW = 5  # items that a section lists unless all are asked for
_FEW_REGRESSIONS = 3


class Section(NamedTuple):
    title: str
    items: tuple[str, ...] = ()
    folded: bool = False  # only its title is shown, unless all is asked for


def text(comparison: Comparison, most: int | None = FEW) -> str:
    lines = []
    for title, items, folded in _sections(comparison):
        listed = [] if folded and most else _cut(items, most)
        lines += [f"{title}{':' if listed else '.'}", *(f"- {item}" for item in listed)]
    return "\n".join(lines)


def markdown(comparison: Comparison, most: int | None = 3 * FEW) -> str:
    parts = []
    for title, items, folded in _sections(comparison):
        listed = "\n".join(f"- {_code(item)}" for item in _cut(items, most))
        if folded and items:
            parts.append(f"<details><summary>{title}</summary>\n\n{listed}\n\n</details>")
        else:
            parts.append(f"**{title}**\n\n{listed}" if items else f"{title}.")
    return "\n\n".join(parts)


def regressions(comparison: Comparison) -> list[str]:
    """What fails the gate of that name, the worst first."""
    fallen = sorted((at for at in comparison.differences() if at.regressed), key=lambda at: at.change / at.old.value)
    turned = [turn for turn in comparison.turns if (turn.old, turn.new) == ("holds", "refuted")]
    lost = [f"{name}: it is gone, or has no replicates to compare" for name in comparison.unpaired()]
    return [*map(_turned, turned), *map(_moved, fallen), *lost]


def verdict_of_gate(comparison: Comparison, found: list[str]) -> list[str]:
    """About five lines."""
    cause, share = "; ".join(_causes(comparison)) or "nothing", percent(comparison.tolerances.regression)
    if not found:
        passed = (
            f"No regression: no test went from holds to refuted, and no deciding figure clearly fell by over {share}."
        )
        return [f"What changed: {cause}.", passed]
    return [
        f"{counted(len(found), 'regression')}. What changed: {cause}.",
        *(f"- {at}" for at in _cut(found, _FEW_REGRESSIONS)),
    ]


def _sections(comparison: Comparison) -> list[Section]:
    differences = comparison.differences()
    real = sorted((each for each in differences if each.is_real), key=_importance)
    drift = sorted(comparison.moves, key=lambda move: -move.excess)
    turns, unchanged = (
        tuple(map(_turned, sorted(comparison.turns))),
        f"No finding or verdict changed, of {comparison.verdicts}",
    )
    read = f"{counted(len(differences), 'figure')} that claims read"
    sections = [
        Section("What changed", _causes(comparison)),
        Section("Findings and verdicts that changed", turns),
        Section(f"Real moves, among {read} (95% intervals, for all at once)", tuple(map(_moved, real))),
        Section("Figures on one side only", tuple(comparison.unmatched)),
        Section("Not compared", tuple(comparison.gaps)),
        Section("Notes", (*comparison.cautions, *comparison.notes)),
    ]
    if comparison.verdicts and not turns:
        sections[1] = Section(unchanged)
    if differences and drift and not real:
        sections[2] = Section(f"No real move among {read}")
    redefined = f"Added or redefined by a later release, and so not drift: {len(comparison.redefined)}"
    return [
        *(section for section in sections if section.items or section.title.startswith("No ")),
        *[Section(redefined, tuple(comparison.redefined), folded=True)] * bool(comparison.redefined),
        Section(
            _conclusion(comparison), tuple(map(_drifted, drift)), folded=bool(differences) and comparison.other_subject
        ),
    ]


def _causes(comparison: Comparison) -> tuple[str, ...]:
    return tuple(comparison.causes) or ("nothing that is recorded: suspect the code",) * comparison.drifted


def _conclusion(comparison: Comparison) -> str:
    changed = len(comparison.turns) + len(comparison.moves) + len(comparison.unmatched)
    whole = f"{comparison.compared + len(comparison.unmatched)} figures and verdicts"
    if comparison.gaps:
        return f"The comparison is incomplete. Of the {whole} that it has, {changed} drifted"
    return f"Drift beyond numerical noise in {changed} of {whole}" if changed else f"No drift in {whole}"


def _importance(each: Difference) -> tuple[bool, bool, float]:
    return not each.regressed, not each.deciding, -abs(each.change) / (max(abs(each.old.value), abs(each.new.value)))


def _turned(turn: Turn) -> str:
    return f"{turn.place}: {turn.old} -> {turn.new}"


def _moved(each: Difference) -> str:
    values = f"{shown(each.old.value)} -> {shown(each.new.value)}"
    interval = f"{each.change:+.3g} {shown([each.change - each.reach, each.change + each.reach])}"
    return f"{each.table}, {each.new.words}: {values}, {interval}" + " (a regression)" * each.regressed


def _drifted(move: Move) -> str:
    excess = f" ({move.excess:.1f} times the tolerance of {move.allowed:.2g})" if move.allowed else ""
    return f"{move.place}: {shown(move.old)} -> {shown(move.new)}{excess}"


def _cut(items: tuple[str, ...] | list[str], most: int | None) -> list[str]:
    return [*items[:most], *[f"and {len(items) - (most or 0)} more"] * bool(most and len(items) > most)]


def _code(item: str) -> str:
    return f"`{' '.join(item.replace('`', ' ').split())}`"
