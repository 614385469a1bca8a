"""Write long-form rows for other programs."""

from pathlib import Path
from typing import TYPE_CHECKING

from opclaims.errors import OpclaimsError
from opclaims.writing import replacing

if TYPE_CHECKING:
    import pandas as pd

ROW_FORMATS = (".csv", ".parquet")

_FORMULA = r"^(?=[\t\r]|\s*[=+\-@])"


def check_export_path(path: Path) -> None:
    if path.suffix.lower() not in ROW_FORMATS:
        raise OpclaimsError(f"{path}: rows are written as .csv or .parquet")


def export(rows: "pd.DataFrame", path: Path) -> None:
    check_export_path(path)
    with replacing(path) as draft:
        if path.suffix.lower() == ".parquet":
            rows.to_parquet(draft, index=False)
        else:
            draft.write_bytes(as_csv(rows).encode())


def as_csv(rows: "pd.DataFrame") -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    texts = rows.select_dtypes(exclude=["number", "bool"]).astype(object)
    return str(rows.assign(**texts.replace(_FORMULA, "'", regex=True)).to_csv(index=False, lineterminator="\r\n"))
