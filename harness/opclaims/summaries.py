"""What an experiment found, in the form that is stored: plain values, and beside them each figure's type."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

from opclaims.errors import ModelError, OpclaimsError
from opclaims.kinds import KINDS, MARGIN, Figure
from opclaims.terms import Summary

Place = tuple[str, ...]  # the names that lead to a figure


@dataclass(frozen=True)
class Found:
    summary: Summary  # numbers and text, nested
    figures: Mapping[str, Figure] = field(default_factory=dict, repr=False)  # by dotted name

    @classmethod
    def of(cls, returned: Mapping[str, Any], experiment: str) -> "Found":
        """From an experiment's figures, typed or plain. NaN is an error, never a figure."""
        figures: dict[str, Figure] = {}

        def split(item: Any, place: Place) -> Any:
            name = ".".join(place)
            item = item.to_dict() if hasattr(item, "to_dict") else item
            if isinstance(item, Mapping):
                return {str(key): split(inner, (*place, str(key))) for key, inner in item.items()}
            if name in figures:
                raise OpclaimsError(f"{experiment} has two figures whose names both read {name}")
            figure = item if isinstance(item, Figure) else MARGIN.exact(" ".join(place).replace("_", " "), item)
            _plain(figure.replicates, f"a replicate of {experiment}.{name}")
            figures[name] = replace(figure, value=_plain(figure.value, f"{experiment}.{name}"))
            return figures[name].value

        return cls(split(returned, ()), figures)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Found":
        """From the three parts that `to_json` gives. Without the replicates, every figure is exact."""
        values, replicates = dict(_nodes(stored["summary"], ())), stored.get("replicates", {})
        figures = {
            name: Figure(
                KINDS[at["kind"]],
                at["words"],
                values[name],
                tuple(replicates.get(name, ())),
                at.get("layer"),
                at.get("since", ""),
            )
            for name, at in stored["figures"].items()
        }
        return cls(stored["summary"], figures)

    def to_json(self) -> dict[str, Any]:
        def described(figure: Figure) -> dict[str, Any]:
            parts = {
                "kind": figure.kind.name,
                "words": figure.words,
                "interval": figure.interval and list(figure.interval),
                "layer": figure.layer,
                "since": figure.since or None,
            }
            return {key: part for key, part in parts.items() if part is not None}

        return {
            "summary": self.summary,
            "figures": {name: described(figure) for name, figure in self.figures.items()},
            "replicates": {name: figure.replicates for name, figure in self.figures.items() if figure.replicates},
        }

    def figure(self, place: Place) -> Figure:
        """A member of a typed list or mapping has the type of the whole."""
        value = reduce(lambda level, key: level[key], place, self.summary)
        name = ".".join(place)
        whole = holder(self.figures, name) or MARGIN.exact(name, value)
        return whole if whole.value is value else replace(whole, value=value)


def holder[Value](figures: Mapping[str, Value], name: str) -> Value | None:
    """The figure that is, or holds, the value with this dotted name."""
    while name and name not in figures:
        name = name.rpartition(".")[0]
    return figures.get(name)


def _nodes(value: Any, place: Place) -> list[tuple[str, Any]]:
    inner = value.items() if isinstance(value, Mapping) else ()
    return [(".".join(place), value), *(node for key, item in inner for node in _nodes(item, (*place, key)))]


def _plain(value: Any, place: str) -> Any:
    """Numpy's, torch's and pandas's values as Python's."""
    value = value.to_dict() if hasattr(value, "to_dict") else value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {str(key): _plain(item, f"{place}.{key}") for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [item if type(item) is float and math.isfinite(item) else _plain(item, place) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise ModelError(f"{place} is {value}")
    if not isinstance(value, int | float | str):
        raise OpclaimsError(f"{place} is {value!r}, and a figure is a number or text")
    return value
