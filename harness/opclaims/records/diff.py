"""Read whole folders of records, from runs or snapshots, and compare two of them."""

import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from opclaims.errors import DataError
from opclaims.records.comparison import Comparison
from opclaims.records.files import JUDGED, STIMULI, Record
from opclaims.records.results_file import latest_run, read_results
from opclaims.records.tolerances import Tolerances

_DTYPE_AND_SCALE = re.compile(r"(float32|bfloat16|float16)-(quick|paper)(-seed\d+)?")

Tree = dict[str, Any]  # model, dtype and scale, domain, then each record's path by its place


def compare_folders(old: Path, new: Path, tolerances: Tolerances) -> Comparison:
    comparison = Comparison(tolerances)
    before, after = (read_tree(path, f"the {side} run", comparison.gaps) for path, side in ((old, "old"), (new, "new")))
    used = set()
    for model, own, other in _paired(before, after, lambda model: "" if len(before) == len(after) == 1 else model):
        kinds = list(_paired(own, other, scale_of))
        for kind, one, two in kinds:
            used |= add_domains(comparison, Path(*[model] * (len(after) > 1), *[kind] * (len(kinds) > 1)), one, two)
    # Snapshots may hold more models than one run measures. Any other side must have all of its models compared.
    is_run = {"old": bool(latest_run(old)), "new": bool(latest_run(new))}
    for side, tree in (("old", before), ("new", after)):
        paths = {model: [path for path in _paths(own) if path.name != STIMULI] for model, own in tree.items()}
        if is_run[side] or (side == "old" and not is_run["new"]):
            lost = (model for model, own in paths.items() if used.isdisjoint(own))
            comparison.gaps += [f"{model}: nothing in the {side} folder has a counterpart" for model in lost]
        if left := [path for own in paths.values() for path in own if path not in used]:
            comparison.notes.append(
                f"tables and verdicts only in the {side} folder: {len(left)}, such as {Path(*left[0].parts[-3:])}"
            )
    if not comparison.compared:
        why = "; ".join([f"{old} and {new} share no model, scale, domain and experiment", *comparison.gaps])
        raise DataError(f"nothing can be compared: {why}")
    return comparison


def add_domains(comparison: Comparison, prefix: Path, old: Tree, new: Tree) -> set[Path]:
    """Compare two models' domains, at one scale. Returns the files that had a counterpart."""
    used = set()
    for domain, earlier, later in _paired(old, new, lambda domain: re.sub(r"-[0-9a-f]{6}\b", "", domain)):
        for place in sorted(earlier.keys() & later.keys()):
            comparison.add(prefix / domain / place, Record.read(earlier[place]), Record.read(later[place]))
            used |= {earlier[place], later[place]}
    return used


def scale_of(kind: str) -> str:
    """A folder's name without its dtype."""
    return kind.partition("-")[2]


def read_tree(folder: Path, name: str, gaps: list[str]) -> Tree:
    """What is wrong with a run, which is called `name`, is added to `gaps`."""
    if not folder.is_dir():
        raise DataError(f"{folder}: no such folder")
    tree: Tree = {}
    if run := latest_run(folder):
        folder, results = run, read_results(run)
        tree = {model["folder"]: {} for model in results["models"]}
        gaps += [f"{name} is unfinished: {run}"] * (not results["finished"])
        gaps += [f"{name} had an error: {at['model']}: {at['error']}" for at in results["errors"]]
    for path in sorted(folder.resolve().rglob("*.json")):
        parts = path.parts[-5:] if path.parent.name in JUDGED else path.parts[-4:]
        if len(parts) >= 4 and _DTYPE_AND_SCALE.fullmatch(parts[1]):
            model, kind, domain, *place = parts
            tree.setdefault(model, {}).setdefault(kind, {}).setdefault(domain, {})[Path(*place)] = path
    return tree


def _paired(old: Tree, new: Tree, loosely: Callable[[str], str]) -> Iterator[tuple[str, Any, Any]]:
    """Entries of the same name; then those left over that are alone in being `loosely` the same."""

    def alike(names: Collection[str], name: str) -> list[str]:
        return [other for other in names if loosely(other) == loosely(name)]

    for name in new:
        partners = [name] if name in old else alike(old.keys() - new.keys(), name)
        if len(partners) == 1 and (name in old or len(alike(new.keys() - old.keys(), name)) == 1):
            yield name, old[partners[0]], new[name]


def _paths(tree: Tree) -> Iterator[Path]:
    for value in tree.values():
        yield from [value] if isinstance(value, Path) else _paths(value)
