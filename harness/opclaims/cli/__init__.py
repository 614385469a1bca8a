"""The `opclaims` command."""

import argparse
import importlib.util
import io
import os
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from opclaims.catalog import registry
from opclaims.cli import commands
from opclaims.errors import DataError, OpclaimsError
from opclaims.results.checkpoints import gathered
from opclaims.runs import options


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = gathered(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a user's text, in a terminal that cannot show it
    try:
        if arguments[:1] == ["run"] and not {"-h", "--help"} & set(arguments):
            return commands.run(arguments[1:])
        loading = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        loading.add_argument(
            "--load", action="append", default=[], type=Path, metavar="FILE", help="your own experiments or papers"
        )
        for path in loading.parse_known_args(arguments)[0].load:  # first, since a paper brings options
            _load(path)
        namespace = _parser(loading).parse_args(arguments)
        status: int = namespace.command(namespace)
        sys.stdout.flush()
    except OpclaimsError as error:
        print(f"opclaims: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # as under `head`; Python would flush once more on leaving
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return status


def _load(path: Path) -> None:
    """Import a file as Python runs a script: it finds the modules beside it."""
    spec = importlib.util.spec_from_file_location(path.stem, path.absolute())
    if not (path.is_file() and spec and spec.loader):
        raise DataError(f"{path}: no such Python file")
    sys.path.insert(0, str(path.absolute().parent))
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(path.stem, module)
    spec.loader.exec_module(module)


def _parser(loading: argparse.ArgumentParser) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="opclaims", description="Check interpretability papers' claims on a model.")
    chosen = parser.add_subparsers(required=True, metavar="COMMAND")
    add = partial(chosen.add_parser, parents=[loading])

    command = chosen.add_parser(
        "run", help="judge the claims", epilog="Other arguments go to pytest: -m headline, -k, -n."
    )
    options.declare(command.add_argument, options.every())

    command = add("measure", help="write one experiment's long-form rows")
    command.add_argument("experiment", metavar="EXPERIMENT", help=", ".join(registry.experiments()))
    command.add_argument("--out", type=Path, required=True, metavar="FILE", help="a .csv or .parquet file")
    options.declare(command.add_argument, options.measuring())
    command.set_defaults(command=commands.measure)

    command = add("diff", help="say what moved between two runs or two models' snapshots")
    for side in ("old", "new"):
        command.add_argument(side, type=Path, metavar=side.upper(), help="a results folder or a snapshot folder")
    command.add_argument("--markdown", action="store_true", help="write Markdown")
    command.add_argument("--all", action="store_true", help="list everything, the drift included")
    options.declare(command.add_argument, options.TOLERANCE)
    command.set_defaults(command=commands.diff)

    command = add("compare", help="set two or more models side by side, in the order given")
    command.add_argument("results", type=Path, nargs="+", metavar="RESULTS", help="a run, or a model's snapshots")
    command.add_argument(
        "--out",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help=".csv, .parquet, .svg, .pdf, .png or .html; repeats",
    )
    command.set_defaults(command=commands.compare)

    command = add("report", help="write a run as one HTML file")
    command.add_argument(
        "results", type=Path, metavar="RESULTS", help="a run's folder; for a folder of runs, the latest"
    )
    command.add_argument("--out", type=Path, metavar="FILE", help="default: report.html in the run's folder")
    command.add_argument("--markdown", action="store_true", help="print a short summary instead")
    command.set_defaults(command=commands.report)

    command = add("explain", help="put one finding or claim into words, with its figures")
    command.add_argument("id", metavar="ID", help="as `opclaims list` gives it")
    command.add_argument(
        "results",
        type=Path,
        nargs="?",
        metavar="RESULTS",
        help="a run's folder (default: the latest in results, if any)",
    )
    command.set_defaults(command=commands.explain)

    command = add("check", help="say what can be measured, and the memory and time to expect")
    options.declare(command.add_argument, options.measuring())
    command.set_defaults(command=commands.check)

    command = add("list", help="list the findings and claims")
    command.add_argument("--markdown", action="store_true", help="as the table in docs/claims.md")
    command.set_defaults(command=commands.show_claims)
    return parser
