"""The options that pytest and the command line share. Papers add their own."""

from argparse import Namespace
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from opclaims.catalog import registry
from opclaims.results.models import DEFAULT_MODEL
from opclaims.terms import Scale

SHIPPED = "--shipped-claims"  # `opclaims run` puts this just before the user's own arguments

Options = Mapping[str, Mapping[str, Any]]  # argparse's keywords, by name

_MODEL: Options = {
    "model": {
        "action": "append",
        "help": "hub id, id/subfolder, id@revision, folder, trainer's run, or 'paper' (the papers' own); "
        f"repeats (default: {DEFAULT_MODEL})",
    },
    "as": {"action": "append", "metavar": "ID", "help": "the paper's model that a local folder is a copy of; repeats"},
    "base": {"metavar": "ID", "help": "an adapter's base model: hub id or folder (default: the one that it names)"},
    "tokenizer": {"help": "another tokenizer for the model: hub id or folder"},
    "scale": {"choices": list(map(str, Scale)), "help": "default: paper on a paper's model, else quick"},
    "seed": {"type": int, "metavar": "N", "help": "other noise, splits and resamples (default: 0)"},
    "device": {"help": "cpu, cuda, cuda:N or mps (default: an NVIDIA GPU if there is one)"},
    "device-map": {"metavar": "MAP", "help": "spread the model over GPUs, memory and disk: auto, or a JSON file"},
    "max-memory": {"metavar": "LIST", "help": "what the device map may use, as in 0=20GB,cpu=60GB"},
    "engine": {"choices": ["tree", "plain"], "help": "default: tree if the model passes its check, else plain hooks"},
    "dtype": {"choices": ["float32", "bfloat16", "float16"], "help": "default: bfloat16 on a GPU, float32 on a CPU"},
    "chunk-size": {"type": int, "metavar": "N", "help": "tokens in one call to a layer (default: 512; on a GPU 8192)"},
    "no-cache": {"action": "store_true", "help": "measure again"},
}
TOLERANCE: Options = {
    "tolerance": {"action": "append", "metavar": "LINE", "help": "as 'margin = 0.05 + 1%%' or 'regression = 25%%'"}
}
_JUDGING: Options = {
    "results": {"type": Path, "metavar": "FOLDER", "help": "where each run gets a folder (default: results)"},
    "snapshot-root": {"type": Path, "metavar": "FOLDER", "help": "where baselines live (default: snapshots)"},
    "baseline": {"metavar": "NAME", "help": "compare with another model's snapshots, read-only, at their scale"},
    "gate": {
        "choices": ["claims", "drift", "regressions"],
        "help": "what fails: a new refutation or any drift (claims, the default); any drift; or only a real worsening",
    },
    **TOLERANCE,
}


def measuring() -> Options:
    data = {name: details for paper in registry.papers() for name, details in paper.options.items()}
    files = {
        name.replace("_", "-"): {"type": Path, "metavar": "FILE", "help": f"{extra.help} (default: shipped)"}
        for name, extra in registry.extras().items()
        if extra.help
    }
    return {**_MODEL, **data, **files}


def every() -> Options:
    return {**measuring(), **_JUDGING}


def declare(add: Callable[..., object], options: Options) -> None:
    for name, details in options.items():
        metavar = {} if "choices" in details or details.get("action") == "store_true" else {"metavar": name.upper()}
        add(f"--{name}", dest=f"opclaims_{name}", **{**metavar, **details, "default": None})


def given(namespace: Namespace) -> dict[str, Any]:
    values = {name: getattr(namespace, f"opclaims_{name}", None) for name in every()}
    return {name: value for name, value in values.items() if value is not None}
