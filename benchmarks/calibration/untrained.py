"""Networks that have learnt nothing: does any finding replicate on one?"""

import tempfile
from collections import Counter

from transformers import AutoConfig, AutoTokenizer

from opclaims import Study
from opclaims.engine.twins import untrained, word_sums
from opclaims.results.models import DEFAULT_MODEL

FAMILIES = (DEFAULT_MODEL, "EleutherAI/pythia-160m")
SEEDS = (1, 2, 3)  # the twins' is 0


def findings(module, tokenizer):
    """Saved first, so that the model's tables share their activations as a user's do."""
    with tempfile.TemporaryDirectory() as folder:
        module.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return Study(folder).findings().set_index("id")


def networks():
    for name in FAMILIES:
        for seed in SEEDS:
            yield f"the shape of {name}", seed, untrained(AutoConfig.from_pretrained(name), "float32", seed), name
    for seed in SEEDS:
        sums = word_sums(AutoConfig.from_pretrained(DEFAULT_MODEL, num_hidden_layers=10), "float32", seed)
        yield "sums of random word vectors", seed, sums, DEFAULT_MODEL


def rows():
    for name, seed, module, tokenizer in networks():
        found = findings(module, AutoTokenizer.from_pretrained(tokenizer)).outcome
        counts = Counter(found)
        names = ("replicates", "uninformative", "contradicted", "not shown")
        print(name, seed, found[found != "not shown"].to_dict(), flush=True)
        yield {"network": name, "seed": seed, **{outcome: counts[outcome] for outcome in names}}
