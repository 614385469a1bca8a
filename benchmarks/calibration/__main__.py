"""python -m benchmarks.calibration [PART...]: run the parts, and write their tables into docs/calibration.md."""

import argparse
from functools import partial
from pathlib import Path

from benchmarks.calibration import gate, power, stability, threshold, untrained
from docs.blocks import filled, table

PAGE = Path(__file__).parents[2] / "docs" / "calibration.md"
PARTS = {
    "grids": partial(threshold.grid_rows, 1000),
    "pairs": partial(threshold.pair_rows, 1000),
    "power": partial(power.rows, 400),
    "gate": gate.rows,
    "untrained": untrained.rows,
    "stability": stability.rows,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (default: all)")
for name in parser.parse_args().parts or PARTS:
    rows = list(PARTS[name]())
    print(made := table(rows[0], (row.values() for row in rows)))
    PAGE.write_text(filled(PAGE.read_text(), {name: made}))
