"""Baseline accuracy of each candidate NLI prompt: the only ground on which the default is chosen.

It scores the last 12 pairs of each operation, clean and corrupted, which the quick scale never uses.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import recall_score

from opclaims.engine.checkpoint import locate
from opclaims.engine.edits import Variant
from opclaims.engine.load import load_model
from opclaims.stimuli.domains import NLI_PAIRS, NLI_PROMPT
from opclaims.stimuli.nli import LABELS, NliTask
from opclaims.stimuli.nli_files import read_pairs, read_prompt


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    parser.add_argument("--dtype", default="bfloat16")
    options = parser.parse_args()
    checkpoint = locate(options.model)
    model, tokenizer = load_model(checkpoint, dtype=options.dtype), checkpoint.load_tokenizer()
    pairs = read_pairs(NLI_PAIRS)[::-1]
    for path in [NLI_PROMPT, *sorted((Path(__file__).parent / "nli_prompt_candidates").iterdir())]:
        task = NliTask(pairs=pairs, prompt=read_prompt(path), interleaved=True).sample(12)
        variants = [Variant(prompt) for side in task.prompts(tokenizer) for prompt in side]
        predicted = model.read(variants, [task.prompt.label_tokens(tokenizer)] * len(variants)).logits.argmax(1)
        truth = [pair.baseline_label for pair in task.pairs] + [pair.modified_label for pair in task.pairs]
        recalls = recall_score(truth, np.array(LABELS)[predicted], labels=LABELS, average=None)
        print(f"{path.stem:22} balanced accuracy {recalls.mean():.2f}; recall of {'/'.join(LABELS)} {recalls.round(2)}")


if __name__ == "__main__":
    main()
