"""Networks that have learnt nothing, to set beside a model."""

import copy
from typing import Any

import torch
from transformers import LlamaConfig

from opclaims.engine.configs import loader_for
from opclaims.twins import Twin

_DEPTH = 3  # the fewest layers that have a band. Further sums of sums add nothing


def weightless_size(config: Any, kind: Twin, dtype: str) -> int:
    """The bytes that a twin would take."""
    with torch.device("meta"):
        return int(twin_of(config, kind, dtype, 0).get_memory_footprint())


def twin_of(config: Any, kind: Twin, dtype: str, seed: int) -> Any:
    """A module on the CPU."""
    if kind is Twin.UNTRAINED:
        return untrained(config, dtype, seed)
    text = config.get_text_config()
    width = text.hidden_size
    shape = {"hidden_size": width, "intermediate_size": width, "num_hidden_layers": _DEPTH, "num_attention_heads": 1}
    return word_sums(LlamaConfig(vocab_size=text.vocab_size, tie_word_embeddings=True, **shape), dtype, seed)


def untrained(config: Any, dtype: str, seed: int) -> Any:
    """A module on the CPU, with the random weights that training would start from. No other random state changes."""
    unquantised = copy.deepcopy(config)
    vars(unquantised).pop("quantization_config", None)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return loader_for(config).from_config(unquantised, dtype=getattr(torch, dtype)).eval()


def word_sums(config: LlamaConfig, dtype: str, seed: int) -> Any:
    """With uniform attention and linear MLPs, so that each state is a sum of random word vectors."""
    changed: dict[str, Any] = config.to_dict() | {"mlp_bias": True, "max_position_embeddings": 2**16}
    module = untrained(LlamaConfig(**changed), dtype, seed)
    with torch.no_grad():
        for block in module.model.layers:
            block.self_attn.q_proj.weight.zero_()
            block.mlp.gate_proj.weight.zero_()
            block.mlp.gate_proj.bias.fill_(1)
    return module
