"""An experiment's result: its summary, its provenance and its long-form rows."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opclaims.errors import ModelError
from opclaims.experiments.subject import Measurement, Summary

if TYPE_CHECKING:
    import pandas as pd

_METADATA = b"opclaims"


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
    stored = json.dumps([_plain(measurement.summary, name), token_ids])
    return partial(parquet.write_table, rows.replace_schema_metadata({**rows.schema.metadata, _METADATA: stored}))


def read_stored(path: Path) -> tuple[Summary, dict[str, str]]:
    from pyarrow import parquet

    summary, token_ids = json.loads(parquet.read_metadata(path).metadata[_METADATA])
    return summary, token_ids


def _plain(value: Any, place: str) -> Any:
    """Numpy's values as Python's. NaN is an error, never a figure."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item, f"{place}.{key}") for key, item in value.items()}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item, place) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise ModelError(f"{place} is {value}")
    return value
