"""An experiment's result: its summary, its provenance and its long-form rows."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opclaims.errors import OpclaimsError
from opclaims.experiments.subject import Measurement, Summary
from opclaims.results.figures import plain
from opclaims.results.writing import replacing

if TYPE_CHECKING:
    import pandas as pd

_METADATA = b"opclaims"
_FORMULA = r"^(?=[\t\r]|\s*[=+\-@])"


@dataclass(frozen=True)
class Table:
    experiment: str
    domain: str
    domain_folder: str
    summary: Summary
    provenance: dict[str, Any]
    token_ids: dict[str, str]  # each stimulus, and a fingerprint of its token ids
    path: Path  # of the rows, as Parquet
    cached: bool

    @property
    def rows(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.read_parquet(self.path)


def table_saver(name: str, measurement: Measurement, token_ids: dict[str, str]) -> Callable[[Path], None]:
    import pyarrow as pa
    from pyarrow import parquet

    rows = pa.Table.from_pandas(measurement.rows, preserve_index=False)
    stored = json.dumps([plain(measurement.summary, name), token_ids])
    return partial(parquet.write_table, rows.replace_schema_metadata({**rows.schema.metadata, _METADATA: stored}))


def read_stored(path: Path) -> tuple[Summary, dict[str, str]]:
    from pyarrow import parquet

    summary, token_ids = json.loads(parquet.read_metadata(path).metadata[_METADATA])
    return summary, token_ids


def check_export_path(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise OpclaimsError(f"{path}: rows are written as .csv or .parquet")


def export(rows: "pd.DataFrame", path: Path) -> None:
    """In CSV, text that a spreadsheet would run as a formula gets a leading apostrophe. Parquet is exact."""
    check_export_path(path)
    with replacing(path) as draft:
        if path.suffix.lower() == ".parquet":
            rows.to_parquet(draft, index=False)
        else:
            texts = rows.select_dtypes(exclude=["number", "bool"]).astype(object)
            rows.assign(**texts.replace(_FORMULA, "'", regex=True)).to_csv(draft, index=False, lineterminator="\r\n")
