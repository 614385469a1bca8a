"""Summaries as JSON values, and a view of them that reads like the papers' sentences."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

Place = tuple[str, ...]


def rounded(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [rounded(item) for item in value]
    return round(value, 4) + 0.0 if isinstance(value, float) else value


def leaves(value: Any, place: str = "") -> Iterator[tuple[str, Any]]:
    """Every scalar, under its dotted path."""
    if isinstance(value, Mapping | list):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from leaves(item, f"{place}.{key}" if place else str(key))
    else:
        yield place, value


def is_interval(value: Any) -> bool:
    return isinstance(value, Mapping) and {"low", "high"} <= value.keys()


def shown(value: Any) -> str:
    """A figure as the terminal and the report print it."""
    if is_interval(value):
        return f"{shown(value['mean']) + ' ' if 'mean' in value else ''}[{shown(value['low'])}, {shown(value['high'])}]"
    if isinstance(value, Mapping):
        return ", ".join(map(shown, value.values()))
    if isinstance(value, list):
        return "[" + ", ".join(map(shown, value)) + "]"
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return str(value)


def figures_line(figures: Mapping[str, Any]) -> str:
    return "; ".join(f"{name} {shown(value)}" for name, value in figures.items())


class MissingFigureError(LookupError):
    """A claim asked for a figure that the summary does not hold."""


class Figures:
    """A summary, fetched on first use and read by attribute or key. `notice` hears of each figure that is read."""

    def __init__(
        self, fetch: Callable[[], Mapping[str, Any]], notice: Callable[[Place, Any], None], place: Place = ()
    ) -> None:
        self._fetch, self._notice, self._place = fetch, notice, place

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    def __getitem__(self, name: str) -> Any:
        summary, place = self._fetch(), (*self._place, name)
        if name not in summary:
            raise MissingFigureError(f"no figure {'.'.join(place)}; beside it are {', '.join(summary)}")
        value = summary[name]
        if isinstance(value, Mapping):
            return Figures(lambda: value, self._notice, place)
        if is_interval(summary):
            self._notice(self._place, summary)
        else:
            self._notice(place, value)
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(self._fetch())

    def __contains__(self, name: str) -> bool:
        return name in self._fetch()

    def __repr__(self) -> str:
        return ".".join(self._place) or "summary"
