"""Which prompt a model is asked with, whether it can do NLI, and the figures on the pairs that it gets right."""

from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx

import planted
import tiny
from opclaims.catalog.subject import Subject
from opclaims.papers.nli.accuracy import competence
from opclaims.papers.nli.activations import Activations
from opclaims.papers.nli.paper import CALIBRATION, CROSSED, HYPERNYMS
from opclaims.papers.nli.prompt_choice import prompt_choice
from opclaims.stimuli.domains import nli_domain
from opclaims.stimuli.nli import LABELS, Prompt
from opclaims.stimuli.tokens import Tokenizer
from opclaims.terms import Scale
from planted import DEPTH, label_axis, of_operation, passing, right_label, within

PAIRS = planted.pairs(60)


def chosen(seed=0, **accuracies):
    """By a model that is right that often under each prompt, on other pairs under each."""
    tokenizer, pairs, logits = Tokenizer(tiny.tokenizer()), CALIBRATION.read(CALIBRATION.default), {}
    words = dict(zip(LABELS, ("Yes", "Maybe", "No"), strict=True))
    prompts = {name: Prompt(template=name + " {premise} {hypothesis} Answer:", labels=words) for name in accuracies}
    random = np.random.default_rng(0)
    for name, accuracy in accuracies.items():
        wrong = iter(random.permutation(2 * len(pairs)) >= 2 * len(pairs) * accuracy)
        for pair in pairs:
            sides = prompts[name].encode(tokenizer, [(pair.premise, pair.clean), (pair.premise, pair.corrupted)])
            for corrupted, ids in enumerate(sides):
                logits[ids] = np.roll(label_axis(right_label(pair, corrupted))[:3], int(next(wrong)))
    model = SimpleNamespace(read=lambda asked, _: SimpleNamespace(logits=np.array([logits[at.prompt] for at in asked])))
    prompts["chat"] = Prompt(template="{premise} {hypothesis}", chat=True)  # which this tokenizer cannot give
    summary = prompt_choice(Subject(lambda: model, lambda: tokenizer, seed=seed), None, Scale.QUICK, pairs, prompts)[1]
    assert {name: own.value for name, own in summary["accuracy"].items()} == approx(accuracies, abs=0.07)
    return summary["chosen"].value


@pytest.mark.parametrize(
    ("accuracies", "expected"),
    [
        ({"first": 0.65, "second": 0.8, "third": 0.95}, "third"),
        ({"first": 0.8, "second": 0.82}, "first"),
        ({"first": 0.9, "second": 0.6}, "first"),
        ({"first": 0.1, "second": 0.4}, "first"),
    ],
    ids=["the best", "not clearly better", "worse", "of no use either"],
)
def test_the_first_prompt_stays_unless_another_is_clearly_better(accuracies, expected):
    assert [chosen(seed, **accuracies) for seed in (0, 1)] == [expected] * 2


def test_nothing_else_uses_the_calibration_pairs():
    calibration, *others = (extra.read(extra.default) for extra in (CALIBRATION, CROSSED, HYPERNYMS))
    used = {text for own in (*others, nli_domain().stimuli.pairs) for at in own for text in (at.premise, at.clean)}
    assert not used & {text for pair in calibration for text in (pair.premise, pair.clean)}


def subject(is_right, state=lambda pair, random: 0):
    def writes(pair, corrupted, random):
        said = right_label(pair, corrupted and is_right(pair))
        return passing(2, corrupted * state(pair, random)) | {("mlp", DEPTH - 1): 5 * label_axis(said)}

    return planted.subject(PAIRS, writes)


def index(pair):
    return int(pair.id.rpartition("-")[2])


@pytest.mark.parametrize(("right", "able"), [(2, False), (22, False), (30, True)])
def test_a_model_is_able_only_if_it_gets_each_label_right_clearly_above_chance(right, able):
    model = subject(lambda pair: pair.modified_label != "neutral" or index(pair) < right)
    found = competence(Activations(model, planted.task(PAIRS)))
    assert found["balanced_accuracy"].value > 2 / 3
    assert (found["recall"]["neutral"].value, found["can_do_task"].value) == (approx(right / 60), able)


@pytest.mark.parametrize("structured", [True, False])
def test_the_figures_on_rightly_answered_pairs_are_of_those_alone(structured):
    def is_right(pair):
        return index(pair) < (5 if pair.operation == "abstraction" else 60 if pair.operation == "specification" else 40)

    def state(pair, random):
        own = is_right(pair) == structured
        return within(of_operation(pair) if own else planted.AXES[20:24], random)

    summary = planted.measurer(subject(is_right, state), PAIRS)("answered").summary
    assert (list(summary["pairs"].values()), summary["operations"]) == ([5, 40, 40, 60], 3)
    assert (summary["residual"]["accuracy"] > 0.9, summary["peak_depth"]) == (structured, 1)
    assert (summary["residual"]["heldout_squared_ratio"] > 2) == structured
