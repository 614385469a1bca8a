"""Read whole folders of records, from runs or snapshots, and compare two of them."""

import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from opclaims.errors import DataError
from opclaims.results.comparison import Comparison
from opclaims.results.records import STIMULI, read_record

RESULTS = "results.json"
_DTYPE_AND_SCALE = re.compile(r"(float32|bfloat16|float16)-(quick|paper)")

Tree = dict[str, Any]  # model, dtype and scale, domain, then each record's path by its place


def run_folder(path: Path) -> Path:
    """The folder itself if it is a run's, else the latest run in it."""
    if not (found := _latest_run(path.parent if path.name == RESULTS else path)):
        raise DataError(f"{path}: no {RESULTS} here, or in a folder here")
    return found


def compare_folders(old: Path, new: Path) -> Comparison:
    comparison = Comparison()
    before, after = (_read(path, side, comparison) for path, side in ((old, "old"), (new, "new")))
    used = set()
    models = _paired(before, after, lambda model: "" if len(before) == len(after) == 1 else model)
    for model, own, other in models:
        kinds = list(_paired(own, other, lambda kind: kind.partition("-")[2]))
        for kind, one, two in kinds:
            prefix = Path(*[model] * (len(after) > 1), *[kind] * (len(kinds) > 1))
            for domain, earlier, later in _paired(one, two, lambda domain: re.sub(r"-[0-9a-f]{6}\b", "", domain)):
                for place in sorted(earlier.keys() & later.keys()):
                    comparison.add(prefix / domain / place, read_record(earlier[place]), read_record(later[place]))
                    used |= {earlier[place], later[place]}
    for side, tree in (("old", before), ("new", after)):
        if left := [path for path in _paths(tree) if path not in used and path.name != STIMULI]:
            comparison.notes.append(f"{len(left)} tables and verdicts are only in the {side} folder, such as {left[0]}")
    if not comparison.compared:
        raise DataError(f"nothing can be compared: {old} and {new} share no model, scale, domain and experiment")
    return comparison


def _latest_run(path: Path) -> Path | None:
    runs = [found for found in (path / RESULTS, *path.glob(f"*/{RESULTS}")) if found.is_file()]
    return max(runs, key=lambda run: run.stat().st_mtime_ns).parent if runs else None


def _read(folder: Path, side: str, comparison: Comparison) -> Tree:
    if not folder.is_dir():
        raise DataError(f"{folder}: no such folder")
    if run := _latest_run(folder):
        folder, results = run, read_record(run / RESULTS)
        if not results.get("finished"):
            comparison.notes.append(f"the {side} run is unfinished: {run}")
        comparison.notes += [
            f"the {side} run had an error: {at['model']}: {at['error']}" for at in results.get("errors", ())
        ]
    tree: Tree = {}
    for path in sorted(folder.resolve().rglob("*.json")):
        parts = path.parts[-5:] if path.parent.name == "verdicts" else path.parts[-4:]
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
