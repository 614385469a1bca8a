"""Put a PEFT adapter on its model, and tell whether weights already hold one."""

import warnings
from typing import Any

import torch

from opclaims.engine.checkpoint import Checkpoint
from opclaims.engine.weight_files import alike
from opclaims.errors import ModelError, first_line

_ADAPTERS = ("LORA", "ADALORA", "IA3", "LOHA", "LOKR")  # those that only change what single layers compute
_TRACE = 0.25  # of the adapter's update; weights that hold less were trained apart from it


def adapted(module: Any, checkpoint: Checkpoint) -> Any:
    """peft's wrapper. Leave it unmerged: merging rounds a small update away in bfloat16, and leaks one to a tied head
    into the embedding."""
    from peft import PeftModel

    config = checkpoint.config("adapter_config.json")
    kind = "activated LoRA" if config.get("alora_invocation_tokens") else config.get("peft_type")
    if kind not in _ADAPTERS:
        raise ModelError(f"adapters of the type {kind} are not supported; these are: {', '.join(_ADAPTERS)}")
    with checkpoint.adapter.unchanged(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.filterwarnings("error", ".*missing adapter keys")
        try:
            return PeftModel.from_pretrained(module, str(checkpoint.folder), torch_device="cpu")
        except Exception as error:
            raise ModelError(f"cannot load the adapter: {first_line(error)[:300]}") from None


@torch.no_grad()
def holds_adapter(module: Any, base: Any, checkpoint: Checkpoint) -> bool:
    """Whether `module` is `base` with the adapter merged in. `base` is used up.

    The step from the base's weights to the module's is projected on the adapter's update. Merged weights hold all of
    the update, and those that were tuned before the adapter was trained hold next to none.
    """
    own = module.state_dict()
    if {name: at.shape for name, at in base.state_dict().items()} != {name: at.shape for name, at in own.items()}:
        raise checkpoint.undecided(f"they have other shapes than its base, {checkpoint.named_base.name}")
    before = {name: weight.clone() for name, weight in base.state_dict().items()}
    merged = adapted(base, checkpoint).merge_and_unload().state_dict()
    held = size = 0.0
    for name, weight in before.items():
        update = merged[name].float() - weight
        held, size = held + float(((own[name].float() - weight) * update).sum()), size + float(update.square().sum())
    if abs(held) <= _TRACE * size:
        return False
    if all(alike(weight, merged[name]) for name, weight in own.items()):
        return True
    raise checkpoint.undecided(f"they hold {held / size:.0%} of its update, and other changes to its base")
