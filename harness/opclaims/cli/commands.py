"""What each command does. It returns the exit status."""

import os
import sys
import uuid
from argparse import Namespace
from pathlib import Path

from opclaims.catalog import registry
from opclaims.cli import explanation, listing
from opclaims.errors import OpclaimsError
from opclaims.figures import counted
from opclaims.folders import CLAIMS, cache_folder
from opclaims.names import slug
from opclaims.records import changes
from opclaims.records.diff import compare_folders
from opclaims.records.export import check_export_path, export
from opclaims.records.results_file import latest_run, read_results, run_folder
from opclaims.records.tolerances import Tolerances
from opclaims.report import abstract
from opclaims.results import preflight
from opclaims.runs import options
from opclaims.runs.plan import Plan
from opclaims.writing import write_text


def run(arguments: list[str]) -> int:
    """pytest on the installed papers' claims, blind to the configuration of the folder that it is run from."""
    import pytest

    root = os.path.commonpath([paper.claims for paper in registry.papers() if paper.claims] or [CLAIMS])
    # No value stands alone: starting a worker on another machine, xdist refuses any that names a file, as `claims` may.
    isolated = [f"--config-file={os.devnull}", f"--rootdir={root}", "--noconftest", "--import-mode=importlib"]
    memory = cache_folder() / "pytest" / slug(Path(), str(Path.cwd()))  # of what failed here last, for --lf
    # These are about the libraries, and a user can do nothing about them.
    isolated += ["-Wignore::pytest.PytestAssertRewriteWarning", "-Wignore::DeprecationWarning"]
    own = ["-ppytest_opclaims", *isolated, f"--override-ini=cache_dir={memory}", "-mclaims", options.SHIPPED]
    return pytest.main([*own, *arguments])


def measure(namespace: Namespace) -> int:
    import pandas as pd

    check_export_path(namespace.out)
    plan, experiment = _plan(namespace), registry.experiment_named(namespace.experiment)
    given = [domain for domain in plan.all_domains if not domain.reserve_for]
    domains = [at for at in given if all(experiment.suits(at.at_scale(study.scale).stimuli) for study in plan.studies)]
    if not domains or (plan.names_data and domains != given):
        unsuitable = ", ".join(domain.name for domain in given if domain not in domains)
        raise OpclaimsError(f"{experiment.name} does not run on {unsuitable}: it needs {experiment.wants}")
    if notice := preflight.device_notice(plan.options.get("device")):
        print(notice, file=sys.stderr)
    tables = [
        plan.table(study, experiment, domain).rows.assign(model=study.choice.name, domain=domain.name)
        for study in plan.studies
        for domain in domains
    ]
    export(rows := pd.concat(tables, ignore_index=True), namespace.out)
    print(*plan.readings(plan.studies[0]), f"{counted(len(rows), 'row')} in {namespace.out}", sep="\n")
    return 0


def show_claims(namespace: Namespace) -> int:
    print(listing.markdown() if namespace.markdown else listing.text())
    return 0


def explain(namespace: Namespace) -> int:
    folder = run_folder(namespace.results) if namespace.results else latest_run(Path("results"))
    print(explanation.explain(namespace.id, read_results(folder) if folder else None))
    return 0


def diff(namespace: Namespace) -> int:
    tolerances = Tolerances.parse(options.given(namespace).get("tolerance", ()))
    comparison = compare_folders(namespace.old, namespace.new, tolerances)
    render = changes.markdown if namespace.markdown else changes.text
    print(render(comparison, None) if namespace.all else render(comparison))
    return 2 if comparison.gaps else int(comparison.drifted)


def compare(namespace: Namespace) -> int:
    from opclaims.records.series import read_series
    from opclaims.report import series

    for path in namespace.out:
        series.check_path(path)
    found = read_series(namespace.results)
    print(series.text(found))
    for path in namespace.out:
        series.write(found, path)
        print(path)
    return 0


def report(namespace: Namespace) -> int:
    folder = run_folder(namespace.results)
    if namespace.markdown:
        print(abstract.markdown(read_results(folder)))
        return 0
    from opclaims.report.page import render

    write_text(path := namespace.out or folder / "report.html", render(folder))
    print(path)
    return 0


def check(namespace: Namespace) -> int:
    from opclaims.cli.inspection import inspect

    return 0 if inspect(_plan(namespace), print) else 1


def _plan(namespace: Namespace) -> Plan:
    return Plan(options.given(namespace), uuid.uuid4().hex, sys.stderr)
