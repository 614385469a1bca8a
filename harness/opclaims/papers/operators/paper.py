"""mpodeley/jspace-qwen: "Operator-operand factorization in LLM residual streams"."""

import csv
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from opclaims.catalog.experiments import Evidence, Experiment, Extra
from opclaims.catalog.papers import Paper
from opclaims.figures import counted
from opclaims.folders import CLAIMS, DATA
from opclaims.papers.operators.lens.stimuli import read_stimuli
from opclaims.papers.operators.terms import MODELS
from opclaims.stimuli.domains import Domain, grid_domain, grid_domains
from opclaims.stimuli.grid import DEFAULT_FRAME
from opclaims.stimuli.guard import why_too_little
from opclaims.stimuli.passages import read_passages
from opclaims.terms import Summary

_GRIDS = ("countries", "animals", "arithmetic", "logic", "add-n")
_RESERVES = ("countries-wide", "countries-reworded")
_GROWN = {"countries-wide": "0.2.0"}

_PROSE = Extra("prose", read_passages, DATA / "prompts" / "offtask.txt", "off-task text, one paragraph a line")
_LENS_TEXT = Extra("lens_text", read_passages, DATA / "lens" / "text.txt", "text to fit the Jacobian lens on")
_LENS_STIMULI = Extra("lens_stimuli", read_stimuli, DATA / "lens" / "stimuli.toml")


def _domains(domain: Sequence[str] = (), template: str | None = None, columns: str = "") -> list[Domain]:
    headings = [heading.strip() for row in csv.reader([columns]) for heading in row]
    reserves = [] if domain else [replace(grid_domain(name), reserve_for="countries") for name in _RESERVES]
    found = grid_domains(domain or _GRIDS, template, headings) + reserves
    return [replace(each, since=_GROWN.get(each.folder, "")) for each in found]


def _kept_cells(summary: Summary) -> Evidence | None:
    """Judging "every pair" without some pair would make it easier to meet."""
    if not (guard := summary.get("guard")):
        return None
    lost = summary.get("pairs", guard["operators"] ** 2) < guard["operators"] * (guard["operators"] - 1)
    words = f"{counted(guard['kept'], 'swap')} on {counted(guard['operands'], 'operand')}"
    return Evidence(
        guard["kept"], guard["total"], why_too_little(**guard), "the guard empties a pair" if lost else None, words
    )


def _experiment(function: str, **details: Any) -> Experiment:
    return Experiment(f"{__package__}.{function}", evidence=_kept_cells, **details)


_PLANES = Experiment(f"{__package__}.planes:planes", since="0.2.0")  # for the explorer

PAPER = Paper(
    name="operators",
    title="Operator-operand factorization",
    models=MODELS,
    domains=_domains,
    options={
        "domain": {"action": "append", "help": "a shipped grid, file or folder; repeats (default: all shipped)"},
        "template": {"help": f"the frame for a table (default: {DEFAULT_FRAME!r})"},
        "columns": {
            "metavar": "A,B,C",
            "help": "a table's headings: the operands', then each operator's, or a long one's operators' and answers'",
        },
    },
    read=grid_domain,
    experiments=[
        _experiment("swap:swap"),
        _experiment("swap:heldout"),
        _experiment("nulls:permuted"),
        _experiment("nulls:nulls"),
        _experiment("composition:composition"),
        _experiment("composition:single_layer"),
        _experiment("composition:trajectory"),
        _experiment("composition:equivalence"),
        _experiment("coverage:coverage"),
        _PLANES,
        _experiment("geometry:geometry", alongside=(_PLANES,)),
        _experiment("labellings:labellings", needs=("third operator",)),
        _experiment("labellings:answer_vector"),
        _experiment("sites:sites", extras=(_PROSE,)),
        _experiment("dose:dose", extras=(_PROSE,)),
        _experiment("generation:generation"),
        _experiment("generation:calibration"),
        _experiment("generation:frozen_dose", since="0.2.0"),
        _experiment("audit:audit"),
        _experiment("marker:marker", needs=("syncretic", "third operator")),
        _experiment("transfer:partitions"),
        _experiment("transfer:frames", needs=("frames",)),
        _experiment("transfer:wording", needs=("rewording",)),
        _experiment("calibrated:calibrated"),
        _experiment("competence:competence"),
        _experiment("sweep:sweep"),
        _experiment("lens.states:lens_fit", extras=(_LENS_TEXT,)),
        _experiment("lens.states:lens_plane", extras=(_LENS_TEXT,)),
        _experiment("lens.states:lens_geometry", extras=(_LENS_TEXT,)),
        _experiment("lens.readouts:lens_bridges", extras=(_LENS_TEXT, _LENS_STIMULI)),
        _experiment("lens.readouts:lens_forms", extras=(_LENS_TEXT, _LENS_STIMULI)),
        _experiment("lens.readouts:lens_number", extras=(_LENS_TEXT, _LENS_STIMULI)),
    ],
    claims=CLAIMS / "operators",
    slow={"jlens": "the Jacobian-lens claims"},
    untested={
        "op-band-layers": "It is arithmetic on the number of layers. A unit test checks the three printed lists.",
        "op-vector-identity": "It is an identity of algebra. A property test checks it, and "
        "`geometry.identity_deviation` records it.",
        "op-interaction-adds-nothing": "The donor is the composed state plus the interaction, so this is "
        "`op-composed-vs-donor` with its sign changed.",
        "op-not-equivalent": "It reports a lack of power. `composition.equivalence` records the interval, and "
        "`op-composed-equivalent` tests it on a larger grid.",
    },
    published=DATA / "published" / "operators.toml",
    charts=f"{__package__}.charts:CHARTS",
    storage=f"{__package__}.storage:storage",
    forecast="opclaims.results.forecast:rehearsed",
)
