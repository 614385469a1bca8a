"""The largest difference, for each kind of figure, between two runs that should agree. Tolerances come from this."""

import argparse
from pathlib import Path
from unittest import mock

import pandas as pd

from opclaims.results import comparison, tolerances
from opclaims.results.folders import compare_folders


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs=2, type=Path, help="results or snapshots")
    old, new = parser.parse_args().folders
    allowed = {}

    def almost_none(figure, baseline, exact):
        allowed[figure, baseline] = tolerances.tolerance(figure, baseline, exact)
        return 1e-12

    with mock.patch.object(comparison, "tolerance", almost_none):
        found = compare_folders(old, new)
    rows = []
    for move in found.moves:
        figure = move.place.rpartition("/")[2].replace(" ", ".", 1)
        change, limit = abs(move.new - move.old), allowed[figure, move.old]
        rows.append((tolerances.kind(figure), change, change / (limit or 1e-12), move.place))
    moves = pd.DataFrame(rows, columns=["kind", "largest change", "of its tolerance", "nearest to failing"])
    worst = moves.sort_values("of its tolerance").groupby("kind").last()
    print(worst.assign(**{"largest change": moves.groupby("kind")["largest change"].max()}).round(4).to_string())
    print(f"{len(moves)} of {found.compared} figures differ at all; verdicts that changed: {found.verdicts}")


if __name__ == "__main__":
    main()
