"""What two records say of why they differ."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from opclaims.records.files import SUBJECT, Record

_NAMED = 4  # stimuli or tokens named in a cause
_AROUND = 3  # tokens shown on either side of a change


def of_subject(old: Record, new: Record) -> list[str]:
    """Another model, or other data."""
    before, after = (side.content.get("provenance", {}) for side in (old, new))
    keys = SUBJECT if "verdict" in new.content else (*SUBJECT, "data")
    return [key for key in keys if before.get(key) != after.get(key)]


def of_machinery(old: Record, new: Record) -> list[str]:
    provenances = [side.content.get("provenance", {}) for side in (old, new)]
    before, after = ({**side, **side.get("libraries", {})} for side in provenances)
    libraries = sorted({name for side in provenances for name in side.get("libraries", ())})
    keys = (key for key in ("dtype", "scale", "seed", "device", *libraries) if before.get(key) != after.get(key))
    return [f"{key}: {before.get(key, 'none')} -> {after.get(key, 'none')}" for key in keys]


def of_stimuli(domain: str, old: Record, new: Record) -> Iterator[str]:
    before, after = (side.content.get("stimuli", {}) for side in (old, new))
    changed = [name for name in before | after if before.get(name) != after.get(name)]
    edited = [name for name in changed if before.get(name, "").split(":")[0] != after.get(name, "").split(":")[0]]
    retokenized, count = sorted(set(changed) - set(edited)), len(before | after)
    if "vocabulary" in old.content and "vocabulary" in new.content:
        yield from _vocabulary(old.content["vocabulary"], new.content["vocabulary"])
    if edited:
        yield f"{domain}: {len(edited)} of {count} stimuli edited, added or removed: {_some(sorted(edited))}"
    if retokenized:
        yield f"{domain}: {len(retokenized)} of {count} stimuli tokenize differently{_example(retokenized, old, new)}"


def of_prompt(domain: str, old: Record, new: Record) -> Iterator[str]:
    before, after = (side.content.get("prompt") for side in (old, new))
    if before and after and before != after:
        yield f"{domain} was asked with the {before} prompt, and with {after}. --baseline gives a run its baseline's"


def _vocabulary(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    """Only the tokens that were added to a trained vocabulary are stored by name."""
    added, removed = (sorted(set(one["added"]) - set(other["added"])) for one, other in ((new, old), (old, new)))
    for tokens, what in ((added, "added"), (removed, "removed")):
        if tokens:
            yield f"tokens {what}: {_some(list(map(repr, tokens)))}"
    if new["size"] - old["size"] != len(added) - len(removed):
        yield f"vocabulary: {old['size']} -> {new['size']} tokens"


def _example(names: list[str], old: Record, new: Record) -> str:
    """The tokens that only one side uses, and the first stimulus around its first change."""
    before, after = old.bulk(), new.bulk()
    if not all(name in side.get("ids", {}) for side in (before, after) for name in names):
        return f": {_some(names)}"
    spelt = [
        {name: [side["tokens"][str(id)] for id in side["ids"][name]] for name in names} for side in (before, after)
    ]
    if not (name := next((name for name in names if spelt[0][name] != spelt[1][name]), None)):
        return ": the same tokens have other ids"
    pairs = enumerate(zip_longest(*(side[name] for side in spelt)))
    start = max(0, next(place for place, (one, other) in pairs if one != other) - _AROUND)
    was, now = ("|".join(side[name][start : start + 2 * _AROUND + 1]) for side in spelt)
    used = [set(side["tokens"].values()) for side in (before, after)]
    only = {"no longer used": used[0] - used[1], "newly used": used[1] - used[0]}
    tokens = "".join(f"; {what}: {_some(sorted(map(repr, own)))}" for what, own in only.items() if own)
    return f", as {name}: {was!r} -> {now!r}{tokens}"


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMED]) + f" and {len(names) - _NAMED} more" * (len(names) > _NAMED)
