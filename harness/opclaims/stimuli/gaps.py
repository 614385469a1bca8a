"""Which operators a grid with gaps lets one compare."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping


def linked[Operator: Hashable](start: Operator, rows: Iterable[Collection[Operator]]) -> set[Operator]:
    """The operators that a chain of shared operands leads to. `rows` are the operators that each operand has."""
    reached, waiting = {start}, set(map(frozenset, rows))
    while touching := {row for row in waiting if not reached.isdisjoint(row)}:
        reached, waiting = reached.union(*touching), waiting - touching
    return reached


def check_gaps(rows: Mapping[str, Collection[str]], operators: Collection[str]) -> None:
    """A slip in a name would pass for gaps. And every cell must be predictable from the others."""
    for names in (rows, operators):
        spellings: dict[str, str] = {}
        for name in names:
            if (other := spellings.setdefault(name.casefold(), name)) != name:
                raise ValueError(
                    f"{other!r} and {name!r} could be one name, or two with gaps; spell them alike or apart"
                )
    counts = Counter(frozenset(row) for row in rows.values() if len(row) > 1)
    totals = Counter(operator for row in counts.elements() for operator in row)
    commonest = max(operators, key=totals.__getitem__)
    for lone in [None, *(row for row, count in counts.items() if count == 1)]:
        if apart := set(operators) - linked(commonest, counts.keys() - {lone}):
            raise ValueError(
                f"fewer than two operands link the operator {min(apart)!r} to {commonest!r}, so the two cannot be "
                "compared; correct its name, or remove it"
            )
