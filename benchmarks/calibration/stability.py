"""The default model under other seeds, and at the other scale: does any verdict turn into its opposite?"""

import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from opclaims.records.results_file import read_results, run_folder

SEEDS = range(5)


def _run(*options):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [sys.executable, "-m", "opclaims", "run", "-q", f"--results={folder}", *options], stdout=subprocess.DEVNULL
        )
        results = read_results(run_folder(Path(folder)))
    if results["errors"] or not results["finished"]:
        raise RuntimeError(f"the run with {options} failed: {results['errors']}")
    return results


def _reversals(name, runs):
    verdicts = defaultdict(set)
    for entry in (entry for results in runs for entry in results["claims"] if entry["verdict"] != "described"):
        verdicts[entry["id"], entry["domain"]].add(entry["verdict"])
    tests = ((finding, test) for finding in runs[0]["findings"] for test in finding["tests"])
    deciding = {(test["id"], test["domain"]) for finding, test in tests if test["id"] in finding["decided_by"]}
    for kind, own in (("deciding", deciding), ("other", verdicts.keys() - deciding)):
        turned = sorted(f"`{id}` on {domain}" for id, domain in own if {"holds", "refuted"} <= verdicts[id, domain])
        yield {
            "between": name,
            "tests": f"{len(own)} {kind}",
            "the same verdict": sum(len(verdicts[test]) == 1 for test in own),
            "decisive, or inconclusive": sum(len(verdicts[test]) > 1 for test in own) - len(turned),
            "reversed": ", ".join(turned) or 0,
        }


def rows():
    quick = [_run(f"--seed={seed}") for seed in SEEDS]
    yield from _reversals("five seeds, at quick scale", quick)
    yield from _reversals("quick and paper scale", [quick[0], _run("--scale=paper")])
