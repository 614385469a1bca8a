"""The largest difference, for each kind of figure, between two runs that should agree. Tolerances come from this."""

import argparse
from pathlib import Path
from unittest import mock

import pandas as pd

from opclaims.kinds import KINDS
from opclaims.records import comparison
from opclaims.records.diff import compare_folders


class Watched(float):
    """Stands in for a kind. It allows next to nothing, so every change is a move, which keeps the real limit."""

    def __new__(cls, kind, limit=None):
        made = super().__new__(cls, 1e-12)
        made.kind, made.limit = kind, limit
        return made

    def allowed(self, baseline, float32):
        return Watched(self.kind, self.kind.allowed(baseline, float32))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs=2, type=Path, help="results or snapshots")
    old, new = parser.parse_args().folders
    with mock.patch.object(comparison, "KINDS", {name: Watched(kind) for name, kind in KINDS.items()}):
        found = compare_folders(old, new)
    rows = []
    for move in found.moves:
        if isinstance(move.allowed, Watched):  # text has no tolerance
            change = abs(move.new - move.old)
            rows.append((move.allowed.kind.name, change, change / (move.allowed.limit or 1e-12), move.place))
    moves = pd.DataFrame(rows, columns=["kind", "largest change", "of its tolerance", "nearest to failing"])
    worst = moves.sort_values(["of its tolerance", "largest change"]).groupby("kind").last()
    print(worst.assign(**{"largest change": moves.groupby("kind")["largest change"].max()}).round(4).to_string())
    print(f"{len(moves)} of {found.compared} figures differ at all; verdicts that changed: {found.verdicts}")


if __name__ == "__main__":
    main()
