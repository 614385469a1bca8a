"""Several models in order, as tidy tables: each one's figures, and how each differs from the first's."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from opclaims.errors import DataError
from opclaims.kinds import Figure
from opclaims.records.comparison import Comparison, name_of
from opclaims.records.diff import Tree, add_domains, read_tree, scale_of
from opclaims.records.files import JUDGED, read_record
from opclaims.records.paired import Difference
from opclaims.records.results_file import latest_run, read_results


class Series(NamedTuple):
    figures: pd.DataFrame  # a row for each model and each figure that a claim reads
    verdicts: pd.DataFrame  # the findings and then the claims that changed, with a column for each model
    cautions: list[str]  # why a difference may not be the models'

    @property
    def models(self) -> list[str]:
        return list(self.figures.model.unique())


def read_series(folders: Sequence[Path]) -> Series:
    models = _at_one_scale(_named(folders))
    (first, base), *others = models.items()
    judged = {name: dict(_judged(domains)) for name, domains in models.items()}
    rows: dict[tuple[str, str, str], dict[str, Any]] = {}
    turned, cautions = set(), []
    for name, domains in others:
        add_domains(comparison := Comparison(), Path(), base, domains)
        for place, verdict in (item for own in judged.values() for item in own.items()):
            comparison.attend_to(place, verdict)  # the first model may lack a skill that a later one has
        if not (differences := comparison.differences()):
            raise DataError(f"{first} and {name} share no figure with replicates; measure both with this release")
        rows |= {(first, at.table, at.name): _row(first, at, at.old) for at in differences}
        rows |= {(name, at.table, at.name): _row(name, at, at.new) | _change(at) for at in differences}
        turned |= {(turn.is_claim, turn.place) for turn in comparison.turns}
        cautions += [f"{first} and {name}: {caution}." for caution in comparison.cautions]
    figures = pd.DataFrame(sorted(rows.values(), key=lambda row: list(models).index(row["model"])))
    words = {model: {name_of(place): at["verdict"] for place, at in own.items()} for model, own in judged.items()}
    verdicts = pd.DataFrame(words).reindex([place for _, place in sorted(turned)]).fillna("")
    return Series(figures, verdicts, cautions)


def _named(folders: Sequence[Path]) -> dict[str, Tree]:
    """A model that two folders hold, as a checkpoint that was overwritten, goes by its place too."""
    found: list[tuple[str, Tree]] = []
    for folder in folders:
        if not (tree := read_tree(folder, str(folder), gaps := list[str]())) or gaps:
            raise DataError(gaps[0] if gaps else f"{folder} holds no results or snapshots")
        run = latest_run(folder)
        names = {at["folder"]: at["model"] for at in read_results(run)["models"]} if run else {}
        found += [(Path(names.get(model) or model.rpartition("--")[2]).name, own) for model, own in tree.items()]
    short = [name for name, _ in found]
    labels = [name if short.count(name) == 1 else f"{name} ({place})" for place, name in enumerate(short, 1)]
    if len(labels) < 2:
        raise DataError("give two or more models: runs, or models' folders of snapshots")
    return {label: own for label, (_, own) in zip(labels, found, strict=True)}


def _at_one_scale(models: dict[str, Tree]) -> dict[str, Tree]:
    """The larger, if they share both."""
    scales = {name: {scale_of(kind): domains for kind, domains in own.items()} for name, own in models.items()}
    if not (shared := set.intersection(*(set(own) for own in scales.values()))):
        held = "; ".join(f"{name} has {', '.join(own) or 'nothing'}" for name, own in scales.items())
        raise DataError(f"the models share no scale and seed: {held}")
    return {name: own[min(shared)] for name, own in scales.items()}


def _row(model: str, difference: Difference, figure: Figure) -> dict[str, Any]:
    domain, experiment = difference.table.split("/")
    low, high = figure.interval or (figure.value, figure.value)
    names = {"model": model, "domain": domain, "experiment": experiment, "figure": difference.name}
    details = {"words": figure.words, "kind": figure.kind.name, "deciding": difference.deciding}
    return names | details | {"value": float(figure.value), "low": float(low), "high": float(high)}


def _change(difference: Difference) -> dict[str, Any]:
    change, reach = round(difference.change, 4), round(difference.reach, 4)
    return {"change": change, "change_low": change - reach, "change_high": change + reach, "real": difference.is_real}


def _judged(domains: Tree) -> Iterator[tuple[Path, dict[str, Any]]]:
    for domain, places in domains.items():
        yield from (
            (domain / place, read_record(path)) for place, path in places.items() if place.parent.name in JUDGED
        )
