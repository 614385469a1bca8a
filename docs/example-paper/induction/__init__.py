"""A small paper of our own: a model continues a list that it has already seen, by means of attention."""

from pathlib import Path

import numpy as np
import pandas as pd

import opclaims
from opclaims import Edit, Variant
from opclaims.report.charts import curves

HERE = Path(__file__).parent


class WordLists(opclaims.Stimuli):
    lists: list[str]


def domains(words=None):
    """`words` is the paper's option, if the user gave it."""
    path = words or HERE / "words.txt"
    stimuli = WordLists(lists=[line.strip() for line in path.read_text().splitlines() if line.strip()])
    return [opclaims.Domain.of_file(path, stimuli) if words else opclaims.Domain("word-lists", stimuli)]


@opclaims.experiment(on=WordLists)
def copying(subject, stimuli, scale):
    """The log-probability of a list's last word: the first time, the second, and with one attention layer silenced."""
    model, tokenizer = subject.model, subject.tokenizer
    starts, ends = zip(*(line.rsplit(" ", 1) for line in stimuli.lists), strict=True)
    repeats = [f"{line}. {start}" for line, start in zip(stimuli.lists, starts, strict=True)]
    answers = tokenizer.continuations(starts, [f" {end}" for end in ends])

    def scores(texts, *edits):
        return model.log_probabilities([Variant(prompt, edits) for prompt in tokenizer.encode(texts)], answers)

    first, second, silence = scores(starts), scores(repeats), np.zeros((1, model.width))
    silenced = [scores(repeats, Edit("replace", [at], silence, [-1], "attention")) for at in range(model.depth)]
    rows = pd.DataFrame({"layer": range(model.depth), "loss": (second - silenced).mean(1)})
    return rows, {"gain": (second - first).mean(), "largest_loss": rows.loss.max()}


def losses(table):
    points = table.rows.rename(columns={"layer": "x", "loss": "value"})
    yield curves("What each attention layer adds", points, ("the silenced layer", "log-probability lost"), line=0)


PAPER = opclaims.Paper(
    name="induction",
    title="Copying a list",
    domains=domains,
    options={"words": {"type": Path, "metavar": "FILE", "help": "lists of words, one a line"}},
    experiments=[copying],
    claims=HERE / "claims",
    charts={"copying": losses},
)
