"""Aljaafari, Valentino and Freitas: "Is Inference Mediated by Distinct Semantic Structures in LLMs?"."""

from pathlib import Path
from typing import Any, cast

from opclaims.catalog.experiments import Evidence, Experiment, Extra
from opclaims.catalog.papers import Job, Paper
from opclaims.folders import CLAIMS, DATA
from opclaims.papers.nli import departures
from opclaims.papers.nli.terms import MODELS
from opclaims.stimuli.domains import NLI_PROMPTS, Domain, nli_domain
from opclaims.stimuli.nli import LABELS, QUICK_PAIRS, NliTask
from opclaims.stimuli.nli_files import read_pairs, read_prompts
from opclaims.terms import Summary

CROSSED = Extra("crossed", read_pairs, DATA / "nli" / "crossed.jsonl")
HYPERNYMS = Extra("hypernyms", read_pairs, DATA / "nli" / "hypernyms.jsonl")
CALIBRATION = Extra("calibration", read_pairs, DATA / "nli" / "calibration.jsonl")
PROMPTS = Extra("prompts", read_prompts, NLI_PROMPTS)


def _domains(nli_data: Path | None = None, nli_prompt: Path | None = None) -> list[Domain]:
    return [nli_domain(nli_data, nli_prompt)]


def _confusion(domain: str, accuracy: Summary) -> list[str]:
    rows = ([label, *map(accuracy["confusion"][label].get, LABELS)] for label in LABELS)
    lines = ("".join(f"{cell:>18}" for cell in row) for row in [["true \\ predicted", *LABELS], *rows])
    return [f"NLI accuracy on {domain}, balanced: {accuracy['balanced_accuracy']:.0%}", *lines]


def _by_prompt(domain: str, choice: Summary) -> list[str]:
    scores = ", ".join(f"{name} {accuracy:.0%}" for name, accuracy in choice["accuracy"].items())
    return [f"chosen on calibration pairs ({scores})"]


def _tested_pairs(summary: Summary) -> Evidence | None:
    return Evidence(**guard, words=f"{guard['kept']} test pairs") if (guard := summary.get("guard")) else None


def _storage(job: Job) -> int:
    """Four arrays of float32 at each layer, for the pairs and the crossed set, of the model and of its twin."""
    crossed = read_pairs(CROSSED.default)
    operations = len({pair.operation for pair in crossed})
    own = sum(len(cast(NliTask, domain.stimuli).pairs) for domain in job.domains)
    return 2 * 16 * job.depth * job.width * (own + job.scale.pick(QUICK_PAIRS * operations, len(crossed)))


def _experiment(function: str, **details: Any) -> Experiment:
    """Every run on NLI reports whether the model can do it."""
    return Experiment(f"{__package__}.{function}", NliTask, alongside=(_ACCURACY,), evidence=_tested_pairs, **details)


_ACCURACY = Experiment(f"{__package__}.accuracy:accuracy", NliTask, extras=(HYPERNYMS,), notes=_confusion)
_CHOICE = Experiment(
    f"{__package__}.prompt_choice:prompt_choice", NliTask, extras=(CALIBRATION, PROMPTS), notes=_by_prompt
)
_SELECTIVITY = _experiment("selectivity:selectivity", departures=departures.UNSQUARED + departures.HELD_OUT)
_DECODING = _experiment("decoding:decoding")
_HELD_OUT = _experiment("heldout_steering:heldout_steering", departures=departures.SCALED_STEERING, since="0.2.0")

PAPER = Paper(
    name="nli",
    title="Semantic operations in NLI",
    models=MODELS,
    domains=_domains,
    options={
        "nli-data": {"type": Path, "metavar": "PATH", "help": "a file or folder of NLI pairs (default: shipped)"},
        "nli-prompt": {
            "type": Path,
            "metavar": "FILE",
            "help": "or six-shot, zero-shot or chat (default: the best of those)",
        },
    },
    read=nli_domain,
    experiments=[
        _SELECTIVITY,
        _experiment("crossfit:crossfit", departures=departures.HELD_OUT),
        _CHOICE,
        _ACCURACY,
        Experiment(f"{__package__}.lengths:lengths", NliTask),
        _DECODING,
        _experiment("shortcuts:shortcuts", extras=(CROSSED,), uses=(_DECODING,)),
        _experiment(
            "crossed:crossed_set",
            extras=(CROSSED,),
            uses=(_DECODING, _SELECTIVITY),
            departures=departures.HELD_OUT,
            since="0.2.0",
        ),
        _experiment(
            "answered:answered",
            uses=(_DECODING, _SELECTIVITY),
            departures=departures.HELD_OUT + departures.LENS,
            since="0.2.0",
        ),
        _experiment("clusters:clusters"),
        _experiment("labels:labels", uses=(_SELECTIVITY,), needs=("label groups",), departures=departures.UNSQUARED),
        _experiment("localisation:localisation", departures=departures.LENS),
        _experiment("directions:alignment", departures=departures.SINGULAR_VECTOR),
        _experiment("steering:steering", departures=departures.SINGULAR_VECTOR),
        _HELD_OUT,
        _experiment("contamination:contamination", departures=departures.SINGULAR_VECTOR),
        _experiment("interference:interference", uses=(_HELD_OUT,), departures=departures.INTERFERENCE, since="0.2.0"),
    ],
    claims=CLAIMS / "nli",
    untested={
        "nli-dataset": "It describes the authors' unpublished data. A unit test checks the same counts and spans in "
        "ours.",
        "nli-length-order": "It describes the authors' unpublished data, and says nothing of a model. "
        "`lengths.by_operation` records ours.",
    },
    published=DATA / "published" / "nli.toml",
    replication="the paper's data and prompt are unpublished, so this is a replication on other data",
    charts=f"{__package__}.charts:CHARTS",
    prompt_chooser=_CHOICE,
    storage=_storage,
    forecast=f"{__package__}.forecast:cost",
)
