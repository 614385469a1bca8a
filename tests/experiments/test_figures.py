"""What holds for every shipped experiment: typed figures, replicates, seeds, and data that are not the shipped."""

import re
from collections.abc import Mapping
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import planted
import tiny
from opclaims.catalog.subject import Subject
from opclaims.judging.claims import claims_in
from opclaims.judging.judge import judge
from opclaims.judging.tables import Tables
from opclaims.kinds import KINDS, REPLICATES, Figure
from opclaims.papers.nli.paper import PAPER as NLI
from opclaims.papers.operators.nulls import REDRAWS
from opclaims.papers.operators.paper import PAPER as OPERATORS
from opclaims.results.study import read_extras
from opclaims.results.tables import as_parquet, found_in
from opclaims.stimuli.domains import Domain, grid_domain
from opclaims.stimuli.grid import Grid
from opclaims.stimuli.nli import LABELS
from opclaims.stimuli.nli_files import MIN_PAIRS
from opclaims.stimuli.tokens import Tokenizer
from opclaims.terms import Scale
from planted import DEPTH, label_axis, of_operation, passing, right_label, within

EXPERIMENTS = {each.name: each for paper in (OPERATORS, NLI) for each in paper.experiments}
COUNTRIES = grid_domain("countries").stimuli
CROSSED = planted.pairs(12, premise="crossed{index}")
HYPERNYMS = planted.pairs(2, premise="plain{operation}{index}")


@cache
def tiny_subject(seed=0):
    _, model = tiny.with_engine(tiny.module("llama", vocabulary=tiny.TEXT_VOCABULARY, depth=6))
    return Subject(lambda: model, lambda: Tokenizer(tiny.tokenizer()), seed=seed)


def planted_subject(pairs):
    """It is mostly right, and pushes move it by degrees, so that few figures are at a limit."""
    weights = np.random.default_rng(0).normal(0, 0.2, (len(LABELS), DEPTH, planted.WIDTH))

    def writes(pair, corrupted, random):
        state = corrupted * within(of_operation(pair), random) / 3
        return passing(2, state) | {("mlp", DEPTH - 1): 5 * label_axis(right_label(pair, corrupted))}

    def answer(pair, corrupted, pushes):
        lead = (1 + sum(pair.premise.encode()) % 5) * label_axis(right_label(pair, corrupted))[: len(LABELS)]
        return LABELS[(lead + (weights * pushes).sum((1, 2))).argmax()]

    return planted.subject(pairs + CROSSED + HYPERNYMS, writes, answer, noise=0.4)


def runner(subject, stimuli):
    """Gives what an experiment returns, and what is stored of it."""

    @cache
    def run(name):
        experiment, own = EXPERIMENTS[name], {"crossed": CROSSED, "hypernyms": HYPERNYMS}
        own |= {"calibration": CROSSED, "prompts": {"planted": planted.PROMPT}}
        extras = {key: own.get(key, shipped) for key, shipped in read_extras(experiment, {}).items()}
        earlier = {used.name: run(used.name)[1].summary for used in experiment.uses}
        measurement = experiment(subject, stimuli, Scale.QUICK, **extras, **earlier)
        return measurement, found_in(as_parquet(name, measurement))

    return run


@cache
def on_countries(seed=0):
    return runner(tiny_subject(seed), COUNTRIES)


@cache
def on_pairs(pairs):
    return runner(planted_subject(pairs), planted.task(pairs))


def measured(name):
    return (on_countries() if EXPERIMENTS[name].on is Grid else on_pairs(planted.pairs(24)))(name)


def leaves(summary, place=""):
    for name, item in summary.items():
        yield from leaves(item, f"{place}{name}.") if isinstance(item, Mapping) else [(f"{place}{name}", item)]


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_every_figure_is_typed_and_has_words(name):
    returned = dict(leaves(measured(name)[0].summary))
    assert returned and not [place for place, item in returned.items() if not isinstance(item, Figure)]
    for place, figure in returned.items():
        assert figure.kind is KINDS[figure.kind.name] and figure.words.strip() and "_" not in figure.words, place
        assert len(figure.replicates) in (0, REPLICATES), place


def surrounded(figure):
    low, high = figure.interval
    slack = (high - low) / 50 + 1e-6  # replicates are rounded
    return low - slack <= figure.value <= high + slack


AUTHORS_DRAW = (
    r"contrast|random_shift|(^|\.)(flipped_by_)?random$|^(subspace\.|one_permutation\.)(steered|flipped_pairs)"
)
NONLINEAR = {
    "selectivity": "cohens_d",
    "contamination": "skewness",
}  # where planted cells are equal, noise moves one way


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_replicates_lie_around_the_value(name):
    apart = {NONLINEAR.get(name), *(("steered", "flipped_pairs") if name == "permuted" else ())}
    astray = {
        place: (figure.value, figure.interval)
        for place, figure in measured(name)[1].figures.items()
        if figure.replicates
        and place.rpartition(".")[2] not in apart
        and not (EXPERIMENTS[name].on is Grid and re.search(AUTHORS_DRAW, place))
        and not surrounded(figure)
    }
    assert not astray


def test_noise_in_early_layers_that_hold_no_evidence_seldom_refutes_a_late_onset():
    [claim] = [each for each in claims_in(NLI.claims) if each.id == "nli-lens-onset" and not each.across]
    pairs = planted.pairs(24)

    def outcome(sample):
        def writes(pair, corrupted, random):
            noise = np.random.default_rng([sample, corrupted, *pair.id.encode()]).normal(0, 0.3, (3, planted.WIDTH))
            answer = label_axis(right_label(pair, corrupted))
            return {("mlp", layer): vector for layer, vector in enumerate([*noise, answer])}

        run = runner(planted.subject(pairs, writes, noise=0), planted.task(pairs))
        return judge(claim, Tables(lambda at: run(at.experiment.name)[1], Domain("planted", planted.task(pairs)), ""))

    outcomes = [outcome(sample).outcome for sample in range(20)]
    assert "error" not in outcomes
    assert outcomes.count("refuted") <= 2


# Seeds


@pytest.mark.parametrize("name", ["swap", "heldout", "permuted"])
def test_another_seed_redraws_the_noise_and_the_replicates_but_not_the_authors_draws(name):
    (first, one), (second, other) = (on_countries(seed)(name) for seed in (0, 1))
    authors = [rows[rows.draw < REDRAWS] if "draw" in rows else rows for rows in (first.rows, second.rows)]
    assert_allclose(*(rows[["clean", "steered", "random"]] for rows in authors), atol=1e-4, equal_nan=False)
    assert one.summary["contrast"] == approx(other.summary["contrast"], abs=1e-4)
    assert (first.rows.redrawn - second.rows.redrawn).abs().median() > 0.05
    for figure in ("noise", "effect"):
        assert one.summary[figure] != approx(other.summary[figure], abs=1e-4)
    for figure in ("clean", "contrast.mean"):
        assert abs(np.corrcoef(one.figures[figure].replicates, other.figures[figure].replicates)[0, 1]) < 0.3


@pytest.mark.parametrize(("name", "null"), [("permuted", None), ("nulls", "one_permutation"), ("nulls", "subspace")])
def test_another_seed_draws_other_fresh_nulls(name, null):
    first, second = (on_countries(seed)(name)[0].rows for seed in (0, 1))
    moved = (first.steered - second.steered).abs()
    assert moved[first.draw < REDRAWS].max() < 1e-4
    assert moved[(first.draw >= REDRAWS) & (first.null == null if null else True)].median() > 0.05


def test_the_same_seed_gives_the_same_figures_and_replicates():
    assert runner(tiny_subject(1), COUNTRIES)("permuted")[1] == on_countries(1)("permuted")[1]


def test_the_frozen_dose_is_tested_on_no_operand_that_chose_it():
    choosers = []
    for seed in (0, 1):
        (rows, _), found = on_countries(seed)("frozen_dose")
        chose, tested = (set(rows[rows.part == part].operand) for part in ("choice", "test"))
        assert chose and not chose & tested
        assert len(tested) == found.summary["guard"]["operands"] == len(COUNTRIES.operands) - len(chose)
        choosers.append(chose)
    assert choosers[0] != choosers[1]


# Other data


@pytest.mark.parametrize(("name", "forms"), [("frames", len(COUNTRIES.frames)), ("wording", 2)])
def test_swaps_are_counted_over_the_pairs_that_the_guard_keeps(name, forms):
    first, second, *_ = COUNTRIES.operators
    answers = {operand: own | {second: own[first]} for operand, own in COUNTRIES.answers.items()}
    (rows, _), found = runner(tiny_subject(), COUNTRIES.model_copy(update={"answers": answers}))(name)
    kept = len(COUNTRIES.operators) * (len(COUNTRIES.operators) - 1) - 2
    flipped = rows.groupby(["build", "test", "source", "target"], observed=True).steered.mean() > 0
    counts = [found.summary[at] for at in ("pairs", "swaps", "crossing_swaps", "flipped")]
    assert counts == [kept, kept * forms**2, kept * forms * (forms - 1), flipped.sum()]
    assert len(flipped) == found.summary["swaps"]
    assert EXPERIMENTS[name].evidence(found.summary).incomplete == "the guard empties a pair"


def first_of(pairs, **counts):
    return tuple(pair for pair in pairs if int(pair.id.rpartition("-")[2]) < counts.get(pair.operation, 0))


SHARED = planted.pairs(24, premise="shared{index}")
USERS = {
    "unequal counts": first_of(planted.pairs(40), abstraction=40, antonymy=MIN_PAIRS, negation=17, specification=25),
    "shared premises": SHARED,
    "alone with its label": first_of(planted.pairs(18), abstraction=18, antonymy=18, negation=18),
    "all three": first_of(SHARED, abstraction=MIN_PAIRS, antonymy=24, negation=15),
    "two operations": first_of(SHARED, abstraction=MIN_PAIRS, antonymy=24),
    "one label": first_of(SHARED, antonymy=MIN_PAIRS, negation=24),
}


@pytest.mark.parametrize("data", USERS)
@pytest.mark.long
def test_a_users_pairs_run_through_every_nli_experiment_and_claim(data):
    run, domain = on_pairs(USERS[data]), Domain(data, planted.task(USERS[data]))
    suited = [each.name for each in NLI.experiments if each.suits(domain.stimuli)]
    assert len(suited) == len(NLI.experiments) - (data in ("two operations", "one label"))  # which lack label groups
    for name in suited:
        assert not run(name)[0].rows.empty, name  # storing it has refused any figure or replicate that is not finite
    claims = [each for each in claims_in(NLI.claims) if each.suits(domain) and not each.across]
    verdicts = [judge(each, Tables(lambda at: run(at.experiment.name)[1], domain, "planted")) for each in claims]
    assert verdicts and not [verdict.reason for verdict in verdicts if verdict.outcome == "error"]
