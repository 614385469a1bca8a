import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from opclaims.analysis import bootstrap, folds, ranks
from opclaims.papers.nli.terms import PHI3, QWEN2
from opclaims.papers.operators.terms import QWEN3_SMALL
from published_figures import published_summary


@settings(max_examples=5)
@given(st.integers(3, 5), st.integers(0, 1000))
def test_the_operator_bootstrap_agrees_with_a_plain_loop(operators, seed):
    random = np.random.default_rng(seed)
    effects = random.standard_normal(operators)
    cells = {
        pair: effects[list(pair)].sum() + random.standard_normal(random.integers(2, 8))
        for pair in itertools.permutations(range(operators), 2)
    }
    replicates = []
    for _ in range(2500):
        counts = np.bincount(random.integers(operators, size=operators), minlength=operators)
        weights = {pair: counts[pair[0]] * counts[pair[1]] for pair in cells if counts[pair[0]] and counts[pair[1]]}
        if weights:
            means = [cells[pair][random.integers(len(cells[pair]), size=len(cells[pair]))].mean() for pair in weights]
            replicates.append(np.average(means, weights=list(weights.values())))

    values = np.concatenate(list(cells.values()))
    sources, targets = np.array([pair for pair, own in cells.items() for _ in own]).T
    low, high = bootstrap.operator_interval(values, sources, targets)

    assert np.less(replicates, low).mean() == pytest.approx(0.025, abs=0.012)
    assert np.greater(replicates, high).mean() == pytest.approx(0.025, abs=0.012)


def test_the_item_bootstraps_have_the_standard_error():
    values = np.random.default_rng(0).standard_normal(400)
    low, high = bootstrap.item_interval(values)
    assert (low + high) / 2 == pytest.approx(values.mean(), abs=0.005)
    assert high - low == pytest.approx(2 * 1.96 * values.std() / 20, rel=0.05)
    drawn = bootstrap.resampled_columns([values[:, None], 3 * values[:100, None]])
    assert drawn.std(0)[0] == pytest.approx([values.std() / 20, 3 * values[:100].std() / 10], rel=0.1)


@given(st.lists(st.integers(-50, 50), min_size=2, max_size=9))
def test_the_sign_flip_test_equals_enumeration(fiftieths):
    totals = [np.dot(signs, fiftieths) for signs in itertools.product([1, -1], repeat=len(fiftieths))]
    assert ranks.sign_flip(np.divide(fiftieths, 50))["p"] == pytest.approx(
        np.mean(np.greater_equal(totals, sum(fiftieths)))
    )


@pytest.mark.parametrize(
    ("models", "regimes", "wins", "losses", "difference", "exact_p", "published_p"),
    [
        ([QWEN3_SMALL], ["forward"], 4, 1, 0.160, 0.0625, 0.062),
        ([QWEN3_SMALL], ["inverse"], 0, 6, -0.337, 1.0, 1.0),
        ([QWEN2], ["forward"], 3, 2, 0.113, 0.3125, 0.304),
        ([QWEN2], ["inverse"], 3, 3, 0.023, 0.4531, 0.424),
        ([PHI3], ["forward"], 5, 1, 0.210, 0.0625, 0.062),
        ([PHI3], ["inverse"], 5, 0, 0.223, 0.0312, 0.033),
        ([QWEN3_SMALL, QWEN2, PHI3], ["forward", "inverse"], 20, 13, 0.066, 0.164, 0.157),
    ],
)
def test_table_3_follows_from_table_10(models, regimes, wins, losses, difference, exact_p, published_p):
    tables = [published_summary(model, "steering", "nli")[regime] for model in models for regime in regimes]
    found = ranks.sign_flip(
        [rate["caa"] - rate["svd"] for table in tables for rate in table["flip_rate_by_operation"].values()]
    )
    assert (found["wins"], found["losses"]) == (wins, losses)
    assert found["win_rate"] == pytest.approx(wins / (6 * len(tables)))
    assert (found["difference"], found["p"]) == pytest.approx((difference, exact_p), abs=6e-4)
    assert found["p"] == pytest.approx(published_p, abs=0.035)


@given(
    st.lists(
        st.lists(st.integers(0, 4), min_size=6, max_size=6).filter(lambda row: len(set(row)) > 1),
        min_size=3,
        max_size=4,
    )
)
def test_rank_statistics_equal_scipys(lists):
    assert ranks.spearman(*lists[:2]) == pytest.approx(stats.spearmanr(*lists[:2]).statistic, abs=1e-12)
    assert ranks.kendalls_w(lists) == pytest.approx(
        stats.friedmanchisquare(*np.array(lists).T).statistic / (5 * len(lists)), abs=1e-12
    )


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 30), st.integers(0, 60)), min_size=5, max_size=40))
def test_no_premise_or_substitution_is_split_between_folds(pairs):
    operations, premises, substitutions = map(np.array, zip(*pairs, strict=True))
    dealt = folds.deal(operations, folds.linked(premises, substitutions), 3)
    for key in (premises, substitutions):
        assert all(len(set(dealt[key == value])) == 1 for value in key)


def test_folds_share_each_operation_evenly():
    operations = np.repeat(np.arange(6), 300)
    dealt = folds.deal(operations, np.arange(1800), 6)
    assert set(np.bincount(6 * operations + dealt)) == {50}
