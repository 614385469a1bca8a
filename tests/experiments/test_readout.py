import numpy as np
import pytest

import oracle
import tiny
from opclaims.catalog.subject import Subject
from opclaims.engine.edits import Edit, Variant
from opclaims.papers.nli.activations import Activations
from opclaims.papers.nli.directions import mean_shift, principal
from opclaims.papers.nli.steerer import Steerer
from opclaims.papers.operators import competence, labellings, matching, swap
from opclaims.papers.operators.paradigm import FIRST, Paradigm
from opclaims.stimuli.domains import grid_domain, nli_domain
from opclaims.stimuli.guard import Cell
from opclaims.stimuli.nli import Prompt
from opclaims.stimuli.tokens import Tokenizer
from opclaims.terms import Scale

COUNTRIES = grid_domain("countries").stimuli


@pytest.fixture(scope="module")
def gemma():
    """The plain module, and a subject whose tokenizer adds BOS."""
    plain, model = tiny.with_engine(tiny.module("gemma2", vocabulary=tiny.TEXT_VOCABULARY, depth=6))
    return plain, Subject(lambda: model, lambda: Tokenizer(tiny.tokenizer(bos=True)))


def short_task(pairs):
    labels = {"entailment": "Yes", "neutral": "Maybe", "contradiction": "No"}
    prompt = Prompt(template="{premise} {hypothesis} Answer:", labels=labels)
    return nli_domain().stimuli.sample(pairs).model_copy(update={"prompt": prompt})


def test_euro_is_in_europe_for_the_paper_and_not_as_a_word():
    assert matching.contains(" in Europe", "euro")
    assert [matching.contains_word(text, "euro") for text in (" in Europe", " the Euro.", " euros")] == [
        False,
        True,
        True,
    ]


def test_the_loop_detector():
    assert matching.loops([1, 2, 3, 1, 2, 3, 1, 2])
    assert not matching.loops([1, 2, 3, 4, 1, 5, 6, 7])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("euro, Rome", "target"),
        ("euro, Tokyo", "source"),
        ("Italian Tokyo", "other_operand"),
        ("Italian", "other_relation"),
        ("of", "unmatched"),
    ],
)
def test_the_audits_order_of_classes(text, expected):
    golds = [["euro", "Rome", "Italian"], ["yen", "Tokyo", "Japanese"]]
    assert matching.classify(golds, Cell(source=0, target=1, operand=0), text) == expected


def test_arithmetic_is_scored_after_the_space_and_words_with_theirs():
    tokenizer = Tokenizer(tiny.tokenizer())
    arithmetic = competence.after_the_space(grid_domain("arithmetic").stimuli, tokenizer)
    assert (arithmetic.prompt("2,1", "plus"), arithmetic.continuation("2,1", "plus")) == (
        "The result of 2 plus 1 is ",
        "3",
    )
    assert competence.after_the_space(COUNTRIES, tokenizer) == COUNTRIES


def test_with_bos_the_first_position_is_bos_and_the_entity_is_the_operand(gemma):
    plain, subject = gemma
    paradigm = Paradigm(subject, COUNTRIES)
    prompt, entity = paradigm.prompts[1][3], paradigm.entity_positions()
    assert subject.tokenizer.decode([[prompt[FIRST]], [prompt[entity[1][3]]]]) == ["<bos>", " Japan"]
    expected = oracle.forward(plain, Variant(prompt))[1]["residual", paradigm.middle]
    for position, index in ((FIRST, 0), (entity, -2)):
        assert paradigm.states([paradigm.middle], position)[1, 3, 0] == pytest.approx(expected[index].numpy(), abs=1e-4)


def test_the_true_labelling_gives_the_swaps_own_margin(gemma):
    found = labellings.labellings(gemma[1], COUNTRIES, Scale.PAPER)
    assert len(found.rows) == 120
    assert found.summary["true_margin"].value == pytest.approx(
        swap.swap(gemma[1], COUNTRIES, Scale.PAPER).summary["steered"].value, abs=1e-5
    )


def test_the_singular_vector_is_turned_along_the_mean():
    deltas = np.random.default_rng(0).standard_normal((50, 8)) * [9, 1, 1, 1, 1, 1, 1, 1] + 5
    assert principal(deltas)[0] > 0.99
    assert principal(-deltas)[0] < -0.99


@pytest.mark.parametrize(("regime", "sign"), [("forward", 1), ("inverse", -1)])
def test_the_steering_sweep_equals_the_oracle_on_pairs_that_built_nothing(gemma, regime, sign):
    plain, subject = gemma
    data = Activations(subject, short_task(12))
    steerer = Steerer(data)
    assert not set(np.concatenate(steerer.test)) & set(np.concatenate([*steerer.build, steerer.selection(0, 5)]))
    pairs, vectors = steerer.test[0], 40 * steerer.fitted(mean_shift)[:3]
    outcome = steerer.sweep(regime, pairs, list(vectors))
    edits = [Edit("add", [layer], sign * vector[None], [-1]) for own in vectors for layer, vector in enumerate(own)]
    prompts = data.clean if regime == "forward" else data.corrupted
    expected = [
        [oracle.logits(plain, (prompts[at], (edit,)))[-1, data.label_tokens].argmax() for edit in edits] for at in pairs
    ]
    assert outcome.after.tolist() == np.array(expected).tolist()
    assert len(np.unique(outcome.after)) > 1


def test_nli_activations_are_kept_in_slices_that_join_up(gemma, monkeypatch):
    task = short_task(2)
    stored = []

    def store(key, compute, wait):
        stored.append(key)
        return compute().get

    def captured():
        subject = Subject(lambda: gemma[1].model, lambda: gemma[1].tokenizer, store)
        return [Activations(subject, task).read(name) for name in ("mlp/3", "lens", "clean_lens")]

    whole = captured()
    monkeypatch.setattr("opclaims.papers.nli.activations._SLICE", 5)
    for joined, expected in zip(captured(), whole, strict=True):
        np.testing.assert_allclose(joined, expected, atol=1e-4)
    assert len(stored) == 1 + 3
