"""The JSON files that snapshots and results folders are made of, and where each goes.

<model>/<dtype>-<scale>/<domain>/<experiment>.json
<model>/<dtype>-<scale>/<domain>/stimuli.json
<model>/<dtype>-<scale>/<domain>/verdicts/<claim>.json
"""

from pathlib import Path
from typing import Any, NamedTuple

from opclaims.errors import DataError
from opclaims.names import safe
from opclaims.results.figures import rounded
from opclaims.results.tables import Table
from opclaims.stimuli.files import parse_json, read_text

FORMAT = 1
STIMULI = "stimuli.json"
IDENTITY = ("weights", "adapter", "tokenizer", "data", "token_ids")  # the provenance that says what was measured


class Record(NamedTuple):
    place: Path  # under <model>/<dtype>-<scale>
    content: dict[str, Any]


def table_record(table: Table) -> Record:
    content = {"format": FORMAT, "provenance": table.provenance, "summary": rounded(table.summary)}
    return Record(Path(table.domain_folder, f"{table.experiment}.json"), content)


def stimuli_record(table: Table) -> Record:
    return Record(Path(table.domain_folder, STIMULI), {"format": FORMAT, "stimuli": table.token_ids})


def verdict_place(domain_folder: str, claim: str) -> Path:
    return Path(domain_folder, "verdicts", f"{safe(claim)}.json")


def verdict_record(domain_folder: str, claim: str, verdict: str, tables: list[Table]) -> Record:
    found = {key: {table.provenance[key] for table in tables if key in table.provenance} for key in IDENTITY}
    identity = {key: "+".join(sorted(values)) for key, values in found.items() if values}
    return Record(verdict_place(domain_folder, claim), {"format": FORMAT, "provenance": identity, "verdict": verdict})


def same_identity(old: dict[str, Any], new: dict[str, Any]) -> bool:
    return all(old.get("provenance", {}).get(key) == new.get("provenance", {}).get(key) for key in IDENTITY)


def read_record(path: Path) -> dict[str, Any]:
    content = parse_json(read_text(path), path, parse_float=float)
    if not isinstance(content, dict) or "format" not in content:
        raise DataError(f"{path}: not a file that opclaims wrote")
    if content["format"] != FORMAT:
        raise DataError(f"{path}: written in format {content['format']}, and this version reads format {FORMAT}")
    return content
