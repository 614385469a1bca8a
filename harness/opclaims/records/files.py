"""The JSON files that snapshots and results folders are made of, and where each goes.

<model>/<dtype>-<scale>/<domain>/<experiment>.json
<model>/<dtype>-<scale>/<domain>/<experiment>.replicates.gz
<model>/<dtype>-<scale>/<domain>/stimuli.json
<model>/<dtype>-<scale>/<domain>/stimuli.tokens.gz
<model>/<dtype>-<scale>/<domain>/verdicts/<claim>.json
<model>/<dtype>-<scale>/<domain>/findings/<finding>.json
"""

import gzip
import json
import math
import zlib
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BaseModel, Field, FiniteFloat, RootModel

from opclaims.errors import DataError, first_line
from opclaims.figures import leaves, rounded
from opclaims.judging.claims import Claim
from opclaims.judging.findings import Finding
from opclaims.kinds import KINDS, REPLICATES, middle
from opclaims.names import safe
from opclaims.records import migration
from opclaims.releases import latest, this_release
from opclaims.results.tables import Table
from opclaims.stimuli.base import Stimuli
from opclaims.stimuli.files import parse_json, read_exactly, validate
from opclaims.stimuli.tokens import Tokenizer
from opclaims.writing import replacing, to_json, write_text

FORMAT = 2
STIMULI = "stimuli.json"
SUBJECT = ("weights", "adapter", "tokenizer")  # the provenance that says which model was measured
JUDGED = ("verdicts", "findings")  # the folders under a domain's
_MOST_BULK = 2**29  # bytes, unpacked. The tokens of 50,000 pairs under the shipped prompt take a fifth
RULE_SINCE = "0.2.0"  # the release that last changed how a criterion becomes a verdict


class Record(NamedTuple):
    """Its bulk, a table's replicates or the stimuli's tokens, is kept apart, so that a change to it can be read."""

    place: Path  # under <model>/<dtype>-<scale>
    content: dict[str, Any]
    bulk: Callable[[], Mapping[str, Any]] = dict

    @classmethod
    def read(cls, path: Path) -> "Record":
        schema = _Tokens if path.name == STIMULI else _Replicates
        return cls(path, read_record(path), cache(partial(_read_bulk, bulk_path(path), schema)))

    def has_its_bulk(self) -> bool:
        """Not if that file is lost, or is another recording's, as after a merge."""
        bulk = self.bulk()
        if "stimuli" in self.content:
            return set(bulk.get("ids", ())) == set(self.content["stimuli"])
        intervals = {name: at["interval"] for name, at in self.content.get("figures", {}).items() if "interval" in at}
        return all(list(middle(bulk.get(name, ())) or ()) == interval for name, interval in intervals.items())

    def write(self, path: Path) -> None:
        if bulk := self.bulk():
            with replacing(bulk_path(path)) as draft:
                draft.write_bytes(gzip.compress(json.dumps(bulk, separators=(",", ":")).encode(), 4, mtime=0))
        write_text(path, to_json(self.content))


def bulk_path(path: Path) -> Path:
    return path.with_suffix(".tokens.gz" if path.name == STIMULI else ".replicates.gz")


def heading(since: str = "") -> dict[str, Any]:
    """`since` is the release from which a record has meant what it means now."""
    return {"format": FORMAT, "release": this_release()} | ({"since": since} if since else {})


def table_place(domain_folder: str, experiment: str) -> Path:
    return Path(domain_folder, f"{experiment}.json")


def table_record(domain_folder: str, table: Table, since: str = "") -> Record:
    stored = table.found.to_json()
    content = {"provenance": table.provenance, "summary": rounded(stored["summary"]), "figures": stored["figures"]}
    return Record(table_place(domain_folder, table.experiment), heading(since) | content, lambda: stored["replicates"])


def stimuli_record(domain_folder: str, table: Table, stimuli: Stimuli, tokenizer: Tokenizer) -> Record:
    @cache
    def tokens() -> dict[str, Any]:
        ids = {name: _flat(own) for name, (_, own) in stimuli.tokenized(tokenizer).items()}
        used = sorted({id for own in ids.values() for id in own})
        return {"ids": ids, "tokens": dict(zip(map(str, used), tokenizer.decode([[id] for id in used]), strict=True))}

    content = heading() | {"stimuli": table.token_ids, "vocabulary": tokenizer.vocabulary}
    content |= {"prompt": table.provenance["prompt"]} if "prompt" in table.provenance else {}
    return Record(Path(domain_folder, STIMULI), content, tokens)


def _flat(ids: Any) -> list[int]:
    if not isinstance(ids, list | tuple):
        return [ids] * isinstance(ids, int)
    return list(ids) if all(type(id) is int for id in ids) else [id for inner in ids for id in _flat(inner)]


def verdict_place(domain_folder: str, claim: Claim) -> Path:
    return Path(domain_folder, JUDGED[isinstance(claim, Finding)], f"{safe(claim.key)}.json")


def verdict_record(place: Path, since: str, setups: list[dict[str, Any]], **judged: Any) -> Record:
    """`judged` holds the `verdict`, its `criterion`, and the `shares` of replicates that it rests on."""
    found = {key: "+".join(sorted({setup[key] for setup in setups if key in setup})) for key in SUBJECT}
    provenance = {key: digests for key, digests in found.items() if digests}
    return Record(place, heading(latest(since, RULE_SINCE)) | {"provenance": provenance} | rounded(judged))


Release = Annotated[str, AfterValidator(lambda release: latest(release, ""))]  # which refuses what is no version


class _Provenance(BaseModel):
    libraries: dict[str, str] = {}


class _Figure(BaseModel):
    kind: str = Field(pattern=f"^({'|'.join(KINDS)})$")
    words: str
    since: Release = ""


class _Vocabulary(BaseModel):
    size: int
    added: list[str]


class _Tokens(BaseModel):
    ids: dict[str, list[int]]
    tokens: dict[str, str]


_Replicates = RootModel[dict[str, Annotated[list[FiniteFloat], Field(min_length=REPLICATES, max_length=REPLICATES)]]]


class _Snapshot(BaseModel):
    release: Release = ""
    since: Release = ""
    provenance: _Provenance = _Provenance()
    summary: dict[str, Any] = {}
    figures: dict[str, _Figure] = {}
    stimuli: dict[str, str] = {}
    prompt: str = ""
    vocabulary: _Vocabulary = _Vocabulary(size=0, added=[])
    reads: dict[str, list[str]] = {}
    strength: dict[str, list[str]] = {}
    shares: dict[str, float | dict[str, float]] = {}
    verdict: Literal[
        "holds", "refuted", "inconclusive", "described", "replicates", "contradicted", "not shown", "uninformative"
    ] = "holds"


def read_record(path: Path) -> dict[str, Any]:
    content = read_formatted(path, _Snapshot)
    if len(content.keys() & {"summary", "stimuli", "verdict"}) != 1:
        raise DataError(f"{path} is damaged: it must hold one summary, verdict or list of stimuli")
    for name, value in leaves(content.get("summary", {})):
        if value is None or (isinstance(value, float) and not math.isfinite(value)):
            raise DataError(f"{path} is damaged: {name} is not a finite number")
    return migration.snapshot(content, path.stem) if content["format"] == 1 else content


def read_formatted(path: Path, schema: type[BaseModel]) -> dict[str, Any]:
    content = parse_json(read_exactly(path), path, parse_float=float)
    if not isinstance(content, dict) or "format" not in content:
        raise DataError(f"{path}: not a file that opclaims wrote")
    if content["format"] not in range(1, FORMAT + 1):
        raise DataError(
            f"{path}: written in format {content['format']!r}, and this version reads up to format {FORMAT}"
        )
    if content["format"] > 1 and "release" not in content:
        raise DataError(f"{path} is damaged: it does not say which release wrote it")
    validate(schema, content, f"{path} is damaged")
    return content


def _read_bulk(path: Path, schema: type[BaseModel]) -> dict[str, Any]:
    """Empty if there is none."""
    try:
        with gzip.open(path) as file:
            content: dict[str, Any] = json.loads(file.read(_MOST_BULK))
    except FileNotFoundError:
        return {}
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise DataError(f"{path} is damaged, and --snapshot-update writes it again: {first_line(error)}") from None
    validate(schema, content, f"{path} is damaged")
    return content
