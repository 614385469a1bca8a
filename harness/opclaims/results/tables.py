"""An experiment's result: its summary, its provenance and its long-form rows."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from opclaims.errors import OpclaimsError, first_line
from opclaims.kinds import Figure
from opclaims.summaries import Found
from opclaims.terms import Summary

if TYPE_CHECKING:
    import pandas as pd

_METADATA = b"opclaims"


@dataclass(frozen=True)
class Table:
    experiment: str
    domain: str
    found: Found
    provenance: dict[str, Any] = field(repr=False)
    token_ids: dict[str, str] = field(repr=False)  # each stimulus, and a fingerprint of its token ids
    parquet: bytes = field(repr=False)
    cached: bool

    @property
    def summary(self) -> Summary:
        return self.found.summary

    @property
    def figures(self) -> Mapping[str, Figure]:
        """The summary's figures by dotted name, each with its kind, words and replicates."""
        return self.found.figures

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
            stored = json.dumps(Found.of(dict(summary), name).to_json())
        case _:
            raise OpclaimsError(f"{name} must return a DataFrame of rows and a dict of figures")
    try:
        rows = pa.Table.from_pandas(frame.reset_index(drop=not any(frame.index.names)), preserve_index=False)
    except (pa.ArrowException, ValueError) as error:
        raise OpclaimsError(f"the rows of {name} cannot be stored: {first_line(error)}") from None
    file = io.BytesIO()
    parquet.write_table(rows.replace_schema_metadata({**rows.schema.metadata, _METADATA: stored}), file)
    return file.getvalue()


def found_in(content: bytes) -> Found:
    from pyarrow import parquet

    return Found.from_json(json.loads(parquet.read_metadata(io.BytesIO(content)).metadata[_METADATA]))
