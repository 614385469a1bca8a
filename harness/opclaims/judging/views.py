"""A view of a summary that reads like a paper's sentence."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NoReturn

from opclaims.kinds import Figure
from opclaims.summaries import Found, Place


class MissingFigureError(LookupError):
    """A claim asked for a figure that the summary does not hold."""


class Figures:
    """A summary, fetched on first use and read by attribute or key. `notice` hears of each figure that is read,
    and `give` says what the claim gets for it."""

    def __init__(
        self,
        fetch: Callable[[], Found],
        give: Callable[[Place, Figure], Any],
        notice: Callable[[Place, Figure], None],
        place: Place = (),
    ) -> None:
        self._fetch, self._give, self._notice, self._place = fetch, give, notice, place
        self._seen: dict[str, Figure | Figures] = {}

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    def __getitem__(self, name: str) -> Any:
        if name not in self._seen:
            self._seen[name] = self._look_up(name)
        if isinstance(found := self._seen[name], Figures):
            return found
        return self._give((*self._place, name), found)

    def __iter__(self) -> Iterator[str]:
        return iter(self._members())

    def __contains__(self, name: str) -> bool:
        return name in self._members()

    def __repr__(self) -> str:
        return ".".join(self._place) or "summary"

    def _members(self) -> Mapping[str, Any]:
        level = self._fetch().summary
        for name in self._place:
            level = level[name]
        return level

    def _look_up(self, name: str) -> "Figure | Figures":
        members, place = self._members(), (*self._place, name)
        if name not in members:
            raise MissingFigureError(f"no figure {'.'.join(place)}; beside it are {', '.join(members)}")
        if isinstance(members[name], Mapping):
            return Figures(self._fetch, self._give, self._notice, place)
        self._notice(place, figure := self._fetch().figure(place))
        return figure

    def _not_a_number(self, *_: object) -> NoReturn:
        raise TypeError(f"{self!r} is a group of figures, not a number; read one of {', '.join(self._members())}")

    __bool__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __abs__ = __float__ = _not_a_number
