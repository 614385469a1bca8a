"""One of a run's tables, as a chart's function gets it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from opclaims.errors import DataError, first_line
from opclaims.figures import leaves
from opclaims.records import published
from opclaims.records.files import read_record
from opclaims.records.results_file import Entry
from opclaims.summaries import holder
from opclaims.terms import Summary

POINT = ["value", "low", "high", "paper"]


@dataclass(frozen=True)
class Exhibit:
    rows: pd.DataFrame
    summary: Summary
    provenance: Mapping[str, Any]
    whose: str  # the paper's model whose figures are shown beside these
    _types: Mapping[str, Entry]
    _published: Mapping[str, Any]

    @classmethod
    def read(cls, folder: Path, entry: Entry, paper_model: str | None) -> "Exhibit":
        record, path = read_record(folder / entry["file"]), (folder / entry["file"]).with_suffix(".parquet")
        try:
            rows = pd.read_parquet(path)
        except (OSError, ValueError) as error:
            raise DataError(f"{path}: {first_line(error)}") from None
        whose, theirs = published.beside(paper_model, entry["experiment"], entry["domain"])
        whose += ", or pooled over its models" * any("pooled" in figure.section for figure in theirs.values())
        values = {name: figure.value for name, figure in theirs.items()}
        return cls(rows, record["summary"], record["provenance"], whose, record["figures"], values)

    @cached_property
    def figures(self) -> pd.DataFrame:
        """By name: each one's `words`, `kind` and `value`, its interval's `low` and `high`, and the `paper`'s."""
        found, names = {}, {name: name for name in self._types}
        for name, value in leaves(self.summary):
            whole = holder(names, name) or name  # a member of a typed list has its words, and its own key
            typed = self._types.get(whole, {"words": name, "kind": ""})
            words = ", ".join(filter(None, [typed["words"], name[len(whole) + 1 :].replace("_", " ")]))
            low, high = typed.get("interval") or (None, None)
            found[name] = [words, typed["kind"], value, low, high, self._published.get(name)]
        return pd.DataFrame(found.values(), list(found), ["words", "kind", *POINT])

    def points(self, names: Mapping[Any, str], along: str = "label", **more: object) -> pd.DataFrame:
        """The named figures, with their keys in the column `along`. One that this run lacks is left out."""
        present = {key: name for key, name in names.items() if name in self.figures.index}
        numbers = self.figures.loc[list(present.values()), POINT].astype(float).reset_index(drop=True)
        return numbers.assign(**{along: list(present)}, **more)
