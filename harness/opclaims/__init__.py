"""Check the claims of interpretability papers on any Hugging Face decoder.

Each name is imported on first use.

PYTEST_DONT_REWRITE: the command line imports this package before pytest does.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from opclaims.analysis.resampling import Resampler
    from opclaims.catalog.experiments import Experiment, Extra
    from opclaims.catalog.papers import Paper
    from opclaims.catalog.registry import experiment, register
    from opclaims.engine.edits import Edit, Variant
    from opclaims.engine.layouts import Layout, register_layout
    from opclaims.errors import OpclaimsError
    from opclaims.results.study import Study
    from opclaims.stimuli.base import Stimuli
    from opclaims.stimuli.domains import Domain
    from opclaims.stimuli.grid import Grid
    from opclaims.stimuli.nli import NliTask

__all__ = [
    "Domain",
    "Edit",
    "Experiment",
    "Extra",
    "Grid",
    "Layout",
    "NliTask",
    "OpclaimsError",
    "Paper",
    "Resampler",
    "Stimuli",
    "Study",
    "Variant",
    "experiment",
    "register",
    "register_layout",
]

_HOMES = {
    "analysis.resampling": ("Resampler",),
    "catalog.experiments": ("Experiment", "Extra"),
    "catalog.papers": ("Paper",),
    "catalog.registry": ("experiment", "register"),
    "engine.edits": ("Edit", "Variant"),
    "engine.layouts": ("Layout", "register_layout"),
    "errors": ("OpclaimsError",),
    "results.study": ("Study",),
    "stimuli.base": ("Stimuli",),
    "stimuli.domains": ("Domain",),
    "stimuli.grid": ("Grid",),
    "stimuli.nli": ("NliTask",),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
