"""The parameters of a user's function."""

import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Any

_OPTIONS: dict[str, Any] = {}
if sys.version_info >= (3, 14):  # a GPU image's Python may be older
    from annotationlib import Format

    _OPTIONS = {"annotation_format": Format.FORWARDREF}


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """Its annotations may name what is imported only for a type checker."""
    return inspect.signature(function, **_OPTIONS).parameters
