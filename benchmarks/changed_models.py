"""python benchmarks/changed_models.py FOLDER NAME...: save changed copies of the default model, for docs/comparing.md.

noise-P    each matrix gets Gaussian noise of P% of its own standard deviation
tokens     three unused tokens are added
zeroed     five late layers add nothing to the stream
trained-P  the weights are P% of the way from random ones to the trained ones
"""

import sys
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from opclaims.engine.twins import untrained
from opclaims.results.models import DEFAULT_MODEL


@torch.no_grad()
def changed(name):
    module = AutoModelForCausalLM.from_pretrained(DEFAULT_MODEL, dtype=torch.float32)
    tokenizer, (kind, _, percent) = AutoTokenizer.from_pretrained(DEFAULT_MODEL), name.partition("-")
    torch.manual_seed(0)
    if kind == "noise":
        for weight in (weight for weight in module.parameters() if weight.ndim == 2):
            weight += float(percent) / 100 * weight.std() * torch.randn_like(weight)
    elif kind == "tokens":
        tokenizer.add_tokens(["<one>", "<two>", "<three>"])
        module.resize_token_embeddings(len(tokenizer))
    elif kind == "zeroed":
        for block in module.model.layers[22:27]:
            block.self_attn.o_proj.weight.zero_()
            block.mlp.down_proj.weight.zero_()
    elif kind == "trained":
        for weight, start in zip(module.parameters(), untrained(module.config, "float32", 1).parameters(), strict=True):
            weight.lerp_(start, 1 - float(percent) / 100)
    else:
        raise SystemExit(__doc__)
    return module, tokenizer


if __name__ == "__main__":
    for name in sys.argv[2:]:
        for part in changed(name):
            part.save_pretrained(Path(sys.argv[1], name))
