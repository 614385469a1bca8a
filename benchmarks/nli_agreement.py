"""How far facebook/bart-large-mnli agrees with the labels of a set of pairs. Prints the data card's table."""

import argparse
from pathlib import Path

import pandas as pd
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from opclaims.stimuli.nli_files import read_pairs

JUDGE = "facebook/bart-large-mnli"


@torch.inference_mode()
def judge(items):
    tokenizer = AutoTokenizer.from_pretrained(JUDGE)
    model = AutoModelForSequenceClassification.from_pretrained(JUDGE, dtype=torch.bfloat16)
    items, labels = sorted(set(items), key=lambda item: (len(" ".join(item)), item)), {}
    for start in range(0, len(items), 32):
        batch = items[start : start + 32]
        inputs = tokenizer(*map(list, zip(*batch, strict=True)), padding=True, return_tensors="pt")
        for item, best in zip(batch, model(**inputs, use_cache=False).logits.argmax(-1).tolist(), strict=True):
            labels[item] = model.config.id2label[best]
    return labels


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--disputed", type=Path, help="write the pairs that the judge disputes to this CSV file")
    options = parser.parse_args()
    pairs = pd.DataFrame({"set": path.stem, **pair.model_dump()} for path in options.paths for pair in read_pairs(path))
    items = {side: list(zip(pairs.premise, pairs[side], strict=True)) for side in ("clean", "corrupted")}
    labels = judge(items["clean"] + items["corrupted"])
    for side, label in (("clean", pairs.baseline_label), ("corrupted", pairs.modified_label)):
        pairs[f"{side}_judged"] = [labels[item] for item in items[side]]
        pairs[f"{side}_agrees"] = pairs[f"{side}_judged"] == label
        pairs[f"{side}_words"] = pairs[side].str.split().str.len()
    table = pairs.assign(
        premise_words=pairs.premise.str.split().str.len(),
        substitution=(pairs.original_span + ">" + pairs.modified_span).str.lower(),
    ).groupby(["set", "operation"], sort=False)
    medians = dict.fromkeys(["premise_words", "clean_words", "corrupted_words"], "median")
    summary = table.agg({**medians, "substitution": "nunique", "clean_agrees": "mean", "corrupted_agrees": "mean"})
    print(summary.round(2).to_string())
    if options.disputed:
        pairs[~(pairs.clean_agrees & pairs.corrupted_agrees)].to_csv(options.disputed, index=False)


if __name__ == "__main__":
    main()
