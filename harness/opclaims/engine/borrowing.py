"""Use a module that belongs to the user, and hand it back as it was."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import nn


def is_hooked(module: nn.Module) -> bool:
    """Whether code is attached that expects ordinary batches. The hooks that transformers leaves there do nothing."""
    everywhere = nn.modules.module
    tables = [everywhere._global_forward_hooks, everywhere._global_forward_pre_hooks]
    tables += [table for part in module.modules() for table in (part._forward_hooks, part._forward_pre_hooks)]
    origins = (getattr(hook, "__module__", None) for table in tables for hook in table.values())
    replaced = any("forward" in vars(part) for part in module.modules())
    return replaced or any(origin != "transformers.utils.output_capturing" for origin in origins)


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Without dropout. Each part gets its own mode back."""
    training = [part for part in module.modules() if part.training]
    try:
        for part in training:
            part.training = False
        yield
    finally:
        for part in training:
            part.training = True


@contextmanager
def attending_by(module: Any, implementation: str) -> Iterator[None]:
    config = module.config
    parts = {"": config} | {name: part for name in config.sub_configs if (part := getattr(config, name, None))}
    before = {name: part._attn_implementation for name, part in parts.items()}
    module.set_attn_implementation(implementation)
    try:
        yield
    finally:
        module.set_attn_implementation(before)
