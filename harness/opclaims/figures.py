"""Summaries as JSON values, and figures as text."""

from collections.abc import Iterator, Mapping
from typing import Any


def rounded(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [rounded(item) for item in value]
    return round(value, 4) + 0.0 if isinstance(value, float) else value


def leaves(value: Any, place: str = "") -> Iterator[tuple[str, Any]]:
    """Every scalar, under its dotted path."""
    if isinstance(value, Mapping | list | tuple):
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


def percent(share: float) -> str:
    """With the digits that tell 379 of 399 from 95%, for a share that is set against a line."""
    return f"{100 * share:.4g}%"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
