"""An experiment's result: its summary, its provenance and its long-form rows."""

import io
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from opclaims.errors import ModelError, OpclaimsError, first_line
from opclaims.terms import Summary

if TYPE_CHECKING:
    import pandas as pd

_METADATA = b"opclaims"


@dataclass(frozen=True)
class Table:
    experiment: str
    domain: str
    summary: Summary
    provenance: dict[str, Any] = field(repr=False)
    token_ids: dict[str, str] = field(repr=False)  # each stimulus, and a fingerprint of its token ids
    parquet: bytes = field(repr=False)
    cached: bool

    @property
    def rows(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.read_parquet(io.BytesIO(self.parquet))


def as_parquet(name: str, measurement: object) -> bytes:
    """What an experiment returned: the rows, with the summary among their metadata."""
    import pandas as pd
    import pyarrow as pa
    from pyarrow import parquet

    match measurement:
        case (pd.DataFrame() as frame, Mapping() | pd.Series() as summary):
            stored = json.dumps(_plain(dict(summary), name))
        case _:
            raise OpclaimsError(f"{name} must return a DataFrame of rows and a dict of figures")
    try:
        rows = pa.Table.from_pandas(frame.reset_index(drop=not any(frame.index.names)), preserve_index=False)
    except (pa.ArrowException, ValueError) as error:
        raise OpclaimsError(f"the rows of {name} cannot be stored: {first_line(error)}") from None
    file = io.BytesIO()
    parquet.write_table(rows.replace_schema_metadata({**rows.schema.metadata, _METADATA: stored}), file)
    return file.getvalue()


def stored_summary(content: bytes) -> Summary:
    from pyarrow import parquet

    summary: Summary = json.loads(parquet.read_metadata(io.BytesIO(content)).metadata[_METADATA])
    return summary


def _plain(value: Any, place: str) -> Any:
    """Numpy's, torch's and pandas's values as Python's. NaN is an error, never a figure."""
    value = value.to_dict() if hasattr(value, "to_dict") else value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {str(key): _plain(item, f"{place}.{key}") for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, place) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise ModelError(f"{place} is {value}")
    if not isinstance(value, int | float | str):
        raise OpclaimsError(f"{place} is {value!r}, and a figure is a number or text")
    return value
