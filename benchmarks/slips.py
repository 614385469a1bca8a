"""Plant a fault in the engine, run every snapshot test with an empty cache, and list the tables that still match.

Further arguments go to `opclaims run`.
"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

from opclaims import cli
from opclaims.engine import changes, load
from opclaims.engine.edits import Edit
from opclaims.records.files import JUDGED
from opclaims.records.results_file import read_results, run_folder


def flip_the_sign():
    own = changes.Change
    changes.Change = lambda kind, rows, which, vectors: own(kind, rows, which, -vectors)


def edit_one_layer_early():
    """But for an edit of the first layer, which has none before it."""
    own = Edit.__init__
    Edit.__init__ = lambda self, kind, layers, *rest, **named: own(
        self, kind, _earlier(layers) if min(layers) else layers, *rest, **named
    )


def read_one_layer_early():
    """Once the model is loaded, since the check at load would otherwise fall back on the slow executor."""
    own = load.load_model

    def faulty(*arguments):
        model = own(*arguments)
        capture = model.capture
        model.capture = lambda variants, layers, *rest, **named: capture(variants, _earlier(layers), *rest, **named)
        return model

    load.load_model = faulty


def _earlier(layers):
    return [max(0, layer - 1) for layer in layers]


FAULTS = {"sign": flip_the_sign, "edits": edit_one_layer_early, "states": read_one_layer_early}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fault", choices=FAULTS)
    options, others = parser.parse_known_args()
    FAULTS[options.fault]()
    with TemporaryDirectory() as folder:
        os.environ["OPCLAIMS_CACHE"], results = folder, Path(folder, "results")
        cli.main(["run", "-msnapshots", "--gate=drift", "--tb=no", "-rN", f"--results={results}", *others])
        found = read_results(run_folder(results))
    tables = {at["file"]: at["state"] for at in found["snapshots"] if Path(at["file"]).parent.name not in JUDGED}
    print(f"\n{list(tables.values()).count('drifted')} of {len(tables)} tables drifted; {len(found['errors'])} errors")
    print(*(f"{state}: {file}" for file, state in sorted(tables.items()) if state != "drifted"), sep="\n")


if __name__ == "__main__":
    main()
