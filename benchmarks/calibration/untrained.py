"""Networks that have learnt nothing: does any finding replicate on one?"""

import tempfile
from collections import Counter

import torch
from transformers import AutoConfig, AutoTokenizer, LlamaConfig

from opclaims import Study
from opclaims.engine.load import untrained
from opclaims.results.models import DEFAULT_MODEL

FAMILIES = (DEFAULT_MODEL, "EleutherAI/pythia-160m")
SEEDS = (1, 2, 3)  # the twin's is 0


def word_sums(vocabulary, seed, width=256, depth=8):
    """A Llama whose attention is uniform and whose MLPs are linear, so that each state sums random word vectors."""
    shape = {"hidden_size": width, "intermediate_size": width, "num_hidden_layers": depth, "num_attention_heads": 4}
    module = untrained(LlamaConfig(vocab_size=vocabulary, mlp_bias=True, **shape), "float32", seed)
    with torch.no_grad():
        for block in module.model.layers:
            block.self_attn.q_proj.weight.zero_()
            block.mlp.gate_proj.weight.zero_()
            block.mlp.gate_proj.bias.fill_(1)
    return module


def outcomes(module, tokenizer):
    """Saved first, so that the model's tables share their activations as a user's do."""
    with tempfile.TemporaryDirectory() as folder:
        module.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return Study(folder).findings().set_index("id").outcome


def networks():
    for name in FAMILIES:
        for seed in SEEDS:
            yield f"the shape of {name}", seed, untrained(AutoConfig.from_pretrained(name), "float32", seed), name
    for seed in SEEDS:
        vocabulary = AutoConfig.from_pretrained(DEFAULT_MODEL).vocab_size
        yield "sums of random word vectors", seed, word_sums(vocabulary, seed), DEFAULT_MODEL


def rows():
    for name, seed, module, tokenizer in networks():
        found = outcomes(module, AutoTokenizer.from_pretrained(tokenizer))
        counts = Counter(found)
        names = ("replicates", "uninformative", "contradicted", "not shown")
        print(name, seed, found[found != "not shown"].to_dict(), flush=True)
        yield {"network": name, "seed": seed, **{outcome: counts[outcome] for outcome in names}}
