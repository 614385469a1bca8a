"""Tiny models that can do NLI on a few pairs."""

import numpy as np
import torch

import tiny
from opclaims.engine.edits import Variant
from opclaims.stimuli.domains import nli_domain
from opclaims.stimuli.nli import LABELS
from opclaims.stimuli.tokens import Tokenizer

NLI = ["--nli-data=pairs.jsonl", "--nli-prompt=prompt.toml"]
PROMPT = 'template = "{premise} {hypothesis}"\nlabels = { entailment = "Yes", neutral = "Maybe", contradiction = "No" }'


def few_pairs(folder):
    """Writes the files that the options in NLI name, and returns their task."""
    cues = {"neutral": " Maybe", "contradiction": " No"}  # or so small a model could not be fitted to each label
    shipped = nli_domain().stimuli.sample(12).pairs
    pairs = [pair.model_copy(update={"corrupted": pair.corrupted + cues[pair.modified_label]}) for pair in shipped]
    (folder / "pairs.jsonl").write_text("".join(pair.model_dump_json() + "\n" for pair in pairs))
    (folder / "prompt.toml").write_text(PROMPT)
    return nli_domain(folder / "pairs.jsonl", folder / "prompt.toml").stimuli


def able_at_nli(architecture, seed, task, folder):
    """Its three label rows are fitted to the pairs, so that steering is really measured."""
    words = tiny.tokenizer(bos=architecture.startswith("gemma"))
    plain, model = tiny.with_engine(tiny.module(architecture, seed, vocabulary=len(words), depth=5))
    variants = [Variant(prompt) for side in task.prompts(Tokenizer(words)) for prompt in side]
    states = model.architecture.norm(torch.tensor(model.capture(variants, [4])[0, 0])).numpy()
    labels = np.eye(3)[[0] * len(task.pairs) + [LABELS.index(pair.modified_label) for pair in task.pairs]]
    weights = np.sqrt(labels @ (1 / labels.sum(0)))[:, None]
    rows = np.linalg.lstsq(weights * states, weights * labels)[0].T
    plain.lm_head.weight[task.prompt.label_tokens(Tokenizer(words))] = torch.tensor(rows, dtype=torch.float32)
    plain.save_pretrained(folder)
    words.save_pretrained(folder)
