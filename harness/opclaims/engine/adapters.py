"""Put a PEFT adapter on its model, and tell whether weights already hold one."""

import re
import warnings
from typing import Any

import torch

from opclaims.engine.checkpoint import Checkpoint
from opclaims.engine.weight_files import alike, shapes
from opclaims.errors import ModelError, cause

_EMBEDDING = re.compile(r"\.(embed_tokens|embed_in|wte|word_embeddings)(\.base_layer)?\.weight$")
_TRACE = 0.25  # of the adapter's update; weights that hold less were trained apart from it


def adapted(module: Any, checkpoint: Checkpoint) -> Any:
    """peft's wrapper. Leave it unmerged: merging rounds a small update away in bfloat16, and leaks one to a tied head
    into the embedding."""
    from peft import PeftModel

    # Left to itself, peft would spread the model anew.
    places = {f"base_model.model.{name}": at for name, at in getattr(module, "hf_device_map", {}).items()} or "auto"
    if "disk" in getattr(module, "hf_device_map", {}).values():
        raise ModelError(
            "an adapter cannot go on weights that are offloaded to disk, since peft would write a copy of them under "
            "the working folder. Allow more memory, or measure the merged model"
        )
    with checkpoint.adapter.unchanged(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.filterwarnings("error", ".*missing adapter keys")
        try:
            if (tokens := _embedding_rows(checkpoint)) not in (None, module.get_input_embeddings().num_embeddings):
                module.resize_token_embeddings(tokens, mean_resizing=False)
            return PeftModel.from_pretrained(module, str(checkpoint.folder), torch_device="cpu", device_map=places)
        except Exception as error:
            raise ModelError(f"cannot load the adapter: {cause(error)}") from None


def _embedding_rows(checkpoint: Checkpoint) -> int | None:
    """An adapter that was trained with added tokens holds the whole, larger embedding."""
    sizes = shapes([checkpoint.adapter_file])
    return next((shape[0] for name, shape in sizes.items() if _EMBEDDING.search(name)), None)


@torch.no_grad()
def holds_adapter(module: Any, base: Any, checkpoint: Checkpoint) -> bool:
    """Whether `module` is `base` with the adapter merged in. `base` is used up.

    The step from the base's weights to the module's is projected on the adapter's update. Merged weights hold all of
    the update, and those that were tuned before the adapter was trained hold next to none.
    """
    if "num_virtual_tokens" in checkpoint.config("adapter_config.json"):  # a learnt prompt, which no weight can hold
        return False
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
