"""Run `opclaims` or `pytest` in a process of its own, forked from one that has the slow imports done."""

import gc
import json
import multiprocessing
import os
import sys
from pathlib import Path
from typing import NamedTuple

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        "opclaims.engine.load",
        "transformers.models.llama.modeling_llama",
        "transformers.models.auto.tokenization_auto",
        "pandas",
    ]
)


class Done(NamedTuple):
    status: int
    output: str
    folder: Path

    @property
    def text(self):
        """The output, however its lines were wrapped."""
        return " ".join(self.output.split())

    @property
    def run(self):
        """The folder of the run that the output names."""
        return self.folder / next(at for at in self.output.splitlines() if at.startswith("results")).split(": ", 1)[1]

    @property
    def results(self):
        return json.loads((self.run / "results.json").read_text())

    @property
    def verdicts(self):
        return {(entry["id"], entry["domain"]): entry["verdict"] for entry in self.results["claims"]}


def _main(program, arguments, folder, log, environment, prepare):
    gc.freeze()  # or each collection walks, and so copies, all that was imported before the fork
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    with log.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    import pytest
    import torch

    from opclaims.cli import main

    torch.set_num_threads(1)  # tiny models gain nothing from more
    if prepare:
        prepare()
    sys.exit(int((main if program == "opclaims" else pytest.main)(arguments)))


def start(folder, *arguments, program="opclaims", prepare=None):
    """`prepare` runs in the new process first. Returns the process, and a function that waits for it."""
    log = folder / f".output-{os.urandom(4).hex()}"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    environment |= {"OPCLAIMS_CACHE": str(folder / "cache"), "COLUMNS": "200"}
    process = _CONTEXT.Process(
        target=_main, args=(program, list(map(str, arguments)), folder, log, environment, prepare)
    )
    process.start()

    def wait():
        process.join()
        return Done(process.exitcode, log.read_text(), folder)

    return process, wait


def opclaims(folder, *arguments, **options):
    return start(folder, *arguments, **options)[1]()
