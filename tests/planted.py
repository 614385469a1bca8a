"""A stand-in model for the NLI experiments, whose states and answers are whatever a test plants in it."""

from functools import cache
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import torch

from opclaims.catalog import registry
from opclaims.catalog.subject import Subject
from opclaims.judging.claims import claims_in
from opclaims.judging.judge import judge
from opclaims.judging.tables import Tables
from opclaims.papers.nli.paper import PAPER
from opclaims.stimuli.domains import Domain
from opclaims.stimuli.nli import LABELS, NliTask, Pair, Prompt
from opclaims.stimuli.tokens import Tokenizer
from opclaims.summaries import Found
from opclaims.terms import COMPONENTS, Scale

DEPTH = 5
WIDTH = 32  # the first three axes are the labels' output embeddings
AXES = np.eye(WIDTH)
GAIN = 2  # all that the final norm does
LABEL_OF = {  # in the experiments' order, which is alphabetical
    "abstraction": "neutral",
    "antonymy": "contradiction",
    "negation": "contradiction",
    "specification": "neutral",
}
OPERATIONS = list(LABEL_OF)
PROMPT = Prompt(template="{premise} {hypothesis} Answer:")


def pairs(count, premise="{operation}{index}", word="{operation}{index}"):
    """`count` of each operation. By default no two share a premise or a new word. `turn` is the index mod 3."""
    found = []
    for place, (operation, label) in enumerate(LABEL_OF.items()):
        for index in range(count):
            fields = {"operation": operation, "index": index, "turn": index % 3, "padding": " so" * place}
            new = word.format(**fields)
            found.append(
                Pair(
                    id=f"{operation}-{index}",
                    operation=operation,
                    premise=premise.format(**fields),
                    clean="a thing",
                    corrupted=f"a {new}",
                    original_span="thing",
                    modified_span=new,
                    modified_label=label,
                )
            )
    return tuple(found)


def task(pairs):
    return NliTask(pairs=pairs, prompt=PROMPT)


def label_axis(label):
    return AXES[LABELS.index(label)]


def subspace(index):
    """Four axes, which neither the labels nor any other index shares."""
    return AXES[4 + 4 * index : 8 + 4 * index]


def within(axes, random):
    """A point in their span. It is off centre, for the probes, and varies, for the centred SVD."""
    return random.normal(3, 1, len(axes)) @ axes


def of_operation(pair):
    return subspace(OPERATIONS.index(pair.operation))


def passing(layer, vector):
    """The MLP writes it and the next attention block takes it away, so the stream holds it at one layer."""
    return {("mlp", layer): vector, ("attention", layer + 1): -vector}


def right_label(pair, corrupted):
    return pair.modified_label if corrupted else pair.baseline_label


def subject(pairs, writes, answer=None, noise=0.1, separable=True, seed=0):
    """`writes(pair, corrupted, random)` gives what blocks add to the stream, by (component, layer).

    `answer(pair, corrupted, pushes)` gives the label said when `pushes[layer]` is added to the stream.
    """
    vocabulary = {label: index for index, label in enumerate(LABELS)}

    def split(texts, **options):
        ids = [[vocabulary.setdefault(word, len(vocabulary)) for word in text.split()] for text in texts]
        return {"input_ids": ids, "special_tokens_mask": [[0] * len(own) for own in ids]}

    tokenizer = Tokenizer(split)
    meanings = {
        prompt: (pair, bool(side))
        for side, prompts in enumerate(task(pairs).prompts(tokenizer))
        for pair, prompt in zip(pairs, prompts, strict=True)
    }
    return Subject(lambda: _Model(meanings, writes, answer, noise, separable), lambda: tokenizer, seed=seed)


def measurer(subject, pairs):
    """Gives an experiment's rows and figures by its name."""

    @cache
    def measure(name):
        experiment = registry.experiment_named(name)
        earlier = {used.name: measure(used.name).summary for used in experiment.uses}
        rows, summary = experiment(subject, task(pairs), Scale.QUICK, **earlier)
        return _Measured(rows, Found.of(summary, name))

    return measure


def verdicts(ids, subject, pairs):
    measure, claims = measurer(subject, pairs), {claim.id: claim for claim in claims_in(PAPER.claims)}
    domain = Domain("planted", task(pairs))
    return [judge(claims[id], Tables(lambda at: measure(at.experiment.name).found, domain, "planted")) for id in ids]


class _Measured(NamedTuple):
    rows: object
    found: Found

    @property
    def summary(self):
        return self.found.summary


class _Norm(torch.nn.Module):
    def forward(self, states):
        return GAIN * states


class _Model:
    depth, width = DEPTH, WIDTH
    head = SimpleNamespace(
        rows=lambda tokens: AXES[tokens].astype(np.float32), biases=lambda tokens: np.zeros(len(tokens), np.float32)
    )

    def __init__(self, meanings, writes, answer, noise, separable):
        self.meanings, self.writes, self.answer, self.noise = meanings, writes, answer, noise
        self.architecture = SimpleNamespace(norm=_Norm(), cap=lambda logits: logits, has_lens=True)
        self.separable = separable

    def capture(self, variants, layers, components):
        states = np.stack([self._states(variant.prompt) for variant in variants], 2).astype(np.float32)
        return states[[COMPONENTS.index(component) for component in components]][:, list(layers)]

    def read(self, variants, tokens):
        said = []
        for prompt, edits in variants:
            pushes = np.zeros((DEPTH, WIDTH))
            for edit in edits:
                pushes[list(edit.layers)] += edit.vectors
            said.append(label_axis(self.answer(*self.meanings[prompt], pushes)))
        return SimpleNamespace(logits=np.take_along_axis(np.array(said), np.array(tokens), 1))

    def surviving_share(self, states, vectors):
        return 1.0

    def _states(self, prompt):
        random = np.random.default_rng(prompt)
        parts = {name: random.normal(0, self.noise, (DEPTH, WIDTH)) for name in ("embedding", "attention", "mlp")}
        for (component, layer), vector in self.writes(*self.meanings[prompt], random).items():
            parts[component][layer] += vector
        parts["residual"] = parts["embedding"][0] + (parts["attention"] + parts["mlp"]).cumsum(0)
        return np.stack([parts[component] for component in COMPONENTS])
