"""The largest difference, for each kind of figure, between two runs that should agree. Tolerances come from this."""

import argparse
from pathlib import Path
from unittest import mock

import pandas as pd

from opclaims.records.diff import compare_folders
from opclaims.records.tolerances import Tolerances


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs=2, type=Path, help="results or snapshots")
    old, new = parser.parse_args().folders
    exact = set()
    with mock.patch.object(Tolerances, "allowed", lambda _, figure, baseline, both: exact.add(both) or 1e-12):
        found = compare_folders(old, new)
    rows = []
    for move in found.moves:
        experiment, figure = move.place.rpartition("/")[2].split(" ", 1)
        tolerances, change = Tolerances(experiment), abs(move.new - move.old)
        limit = tolerances.allowed(figure, move.old, all(exact))
        rows.append((tolerances.kind(figure), change, change / (limit or 1e-12), move.place))
    moves = pd.DataFrame(rows, columns=["kind", "largest change", "of its tolerance", "nearest to failing"])
    worst = moves.sort_values("of its tolerance").groupby("kind").last()
    print(worst.assign(**{"largest change": moves.groupby("kind")["largest change"].max()}).round(4).to_string())
    print(f"{len(moves)} of {found.compared} figures differ at all; verdicts that changed: {found.verdicts}")


if __name__ == "__main__":
    main()
