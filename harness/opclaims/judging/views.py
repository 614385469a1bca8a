"""A view of a summary that reads like a paper's sentence."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NoReturn

from opclaims.figures import is_interval

Place = tuple[str, ...]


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

    def _not_a_number(self, *_: object) -> NoReturn:
        raise TypeError(f"{self!r} is a group of figures, not a number; read one of {', '.join(self._fetch())}")

    __bool__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __abs__ = __float__ = _not_a_number
