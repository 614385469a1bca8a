"""The JSON files that snapshots and results folders are made of, and where each goes.

<model>/<dtype>-<scale>/<domain>/<experiment>.json
<model>/<dtype>-<scale>/<domain>/stimuli.json
<model>/<dtype>-<scale>/<domain>/verdicts/<claim>.json
"""

import math
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from opclaims.errors import DataError
from opclaims.figures import leaves, rounded
from opclaims.names import safe
from opclaims.results.tables import Table
from opclaims.stimuli.files import parse_json, read_exactly, validate

FORMAT = 1
STIMULI = "stimuli.json"
SUBJECT = ("weights", "adapter", "tokenizer")  # the provenance that says which model was measured


class Record(NamedTuple):
    place: Path  # under <model>/<dtype>-<scale>
    content: dict[str, Any]


def table_place(domain_folder: str, experiment: str) -> Path:
    return Path(domain_folder, f"{experiment}.json")


def table_record(domain_folder: str, table: Table) -> Record:
    content = {"format": FORMAT, "provenance": table.provenance, "summary": rounded(table.summary)}
    return Record(table_place(domain_folder, table.experiment), content)


def stimuli_record(domain_folder: str, table: Table) -> Record:
    return Record(Path(domain_folder, STIMULI), {"format": FORMAT, "stimuli": table.token_ids})


def verdict_place(domain_folder: str, claim: str) -> Path:
    return Path(domain_folder, "verdicts", f"{safe(claim)}.json")


def verdict_record(place: Path, verdict: str, criterion: str, setups: list[dict[str, Any]]) -> Record:
    found = {key: "+".join(sorted({setup[key] for setup in setups if key in setup})) for key in SUBJECT}
    provenance = {key: digests for key, digests in found.items() if digests}
    return Record(place, {"format": FORMAT, "provenance": provenance, "verdict": verdict, "criterion": criterion})


class _Provenance(BaseModel):
    libraries: dict[str, str] = {}


class _Snapshot(BaseModel):
    provenance: _Provenance = _Provenance()
    summary: dict[str, Any] = {}
    stimuli: dict[str, str] = {}
    verdict: Literal["holds", "refuted", "inconclusive"] = "holds"


def read_record(path: Path) -> dict[str, Any]:
    content = read_formatted(path, _Snapshot)
    if len(content.keys() & {"summary", "stimuli", "verdict"}) != 1:
        raise DataError(f"{path} is damaged: it must hold one summary, verdict or list of stimuli")
    for name, value in leaves(content.get("summary", {})):
        if value is None or (isinstance(value, float) and not math.isfinite(value)):
            raise DataError(f"{path} is damaged: {name} is not a finite number")
    return content


def read_formatted(path: Path, schema: type[BaseModel]) -> dict[str, Any]:
    content = parse_json(read_exactly(path), path, parse_float=float)
    if not isinstance(content, dict) or "format" not in content:
        raise DataError(f"{path}: not a file that opclaims wrote")
    if content["format"] != FORMAT:
        raise DataError(f"{path}: written in format {content['format']}, and this version reads format {FORMAT}")
    validate(schema, content, f"{path} is damaged")
    return content
