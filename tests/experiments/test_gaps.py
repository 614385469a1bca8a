"""A grid with gaps is fitted by least squares, and no experiment reads a cell that it lacks."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import opclaims
import tiny
from opclaims.analysis import factorization
from opclaims.catalog.subject import Subject
from opclaims.papers.operators.paper import PAPER
from opclaims.papers.operators.paradigm import Paradigm
from opclaims.results.study import read_extras
from opclaims.stimuli.domains import grid_domain
from opclaims.stimuli.gaps import check_gaps
from opclaims.stimuli.tokens import Tokenizer
from opclaims.summaries import Found
from opclaims.terms import Scale


def ragged(seed, operands=8, operators=4, width=3):
    random = np.random.default_rng(seed)
    present = random.random((operands, operators)) < 0.75
    present = present[present.sum(1) > 1]
    try:
        check_gaps({str(at): np.flatnonzero(row).astype(str) for at, row in enumerate(present)}, list("0123"))
    except ValueError:
        assume(False)
    return np.where(present[..., None], random.standard_normal((*present.shape, width)), np.nan), present


def regression(states, present):
    """Every cell's prediction, from a design matrix."""
    operands, operators = np.indices(present.shape)
    design = np.concatenate([np.eye(len(present))[operands], np.eye(present.shape[1])[operators]], -1)
    return design @ np.linalg.lstsq(design[present], states[present])[0]


@given(st.integers(0, 999))
def test_the_terms_are_those_of_a_regression_on_the_cells_that_exist(seed):
    states, present = ragged(seed)
    mean, operand, operator, interaction = factorization.factorize(states)
    assert_allclose(mean + operand + operator, regression(states, present), atol=1e-9)
    assert_allclose(interaction[~present], 0, atol=1e-9)
    rest = regression(states[1:], present[1:])[0]
    assert_allclose(factorization.Fit(states).directions([0]), rest - rest.mean(0), atol=1e-9)
    for cell in map(tuple, np.argwhere(present)[::3]):
        others = present.copy()
        others[cell] = False
        assert_allclose(factorization.leave_cell_out(states)[cell], regression(states, others)[cell], atol=1e-8)


def test_gaps_do_not_make_a_grid_look_more_additive():
    random = np.random.default_rng(0)
    states = sum(random.standard_normal((*shape, 500)) for shape in [(60, 1), (1, 4), (60, 4)])
    gapped = np.where((np.arange(240).reshape(60, 4, 1) % 7) % 3 == 1, np.nan, states)
    whole, part = (factorization.squares(each).mean(0)[2] for each in (states, gapped))
    assert part == pytest.approx(whole, rel=0.03)


@pytest.fixture(scope="module")
def subject():
    _, model = tiny.with_engine(tiny.module("llama", vocabulary=tiny.TEXT_VOCABULARY, depth=5))
    return Subject(lambda: model, lambda: Tokenizer(tiny.tokenizer()))


def without(is_gap):
    whole = grid_domain("countries").stimuli.model_dump()
    for row, answers in enumerate(whole["answers"].values()):
        answers |= {operator: None for column, operator in enumerate(answers) if is_gap(row, column)}
    return opclaims.Grid(**whole)


@pytest.mark.parametrize("experiment", PAPER.experiments, ids=lambda experiment: experiment.name)
def test_every_experiment_measures_only_the_cells_that_exist(subject, experiment):
    grid = without(lambda row, column: (2 * row + column) % 7 == 0 or (row == 3 and column > 1))
    if experiment.name.startswith("lens") and experiment.name != "lens_geometry":
        pytest.skip("it reads no grid")
    rows, summary = experiment(subject, grid, Scale.QUICK, **read_extras(experiment, {}))
    assert all(np.isfinite(figure.interval or 0).all() for figure in Found.of(summary, "").figures.values())
    for column in {"source", "target", "operator"} & set(rows) if experiment.name != "nulls" else ["source"]:
        assert set(zip(rows.operand, rows[column], strict=True)) <= set(grid.cells)


def test_an_operator_that_the_building_half_lacks_is_not_tested_on_the_other(subject):
    paradigm = Paradigm(subject, without(lambda row, column: row < 6 and column == 0))
    _, cells = paradigm.held_out(*paradigm.halves())
    assert cells == [cell for cell in paradigm.cells_of(range(6, 12)) if 0 not in cell[:2]]
