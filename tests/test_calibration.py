"""A quick, seeded share of the trials in docs/calibration.md."""

import pytest
from benchmarks.calibration import gate, power, threshold, untrained

import tiny
from opclaims.engine.twins import untrained as initialised
from opclaims.engine.twins import word_sums

TRIALS = 100
MOST_WRONG = 0.11  # 5%, and three standard errors of so few trials


@pytest.mark.parametrize(("name", "size"), list(zip(threshold.ON_GRIDS, [4, 12, 6] * 5, strict=False)))
def test_a_truth_on_the_threshold_is_seldom_decided(name, size):
    assert max(threshold.on_grid(threshold.ON_GRIDS[name], size, TRIALS)) <= MOST_WRONG


@pytest.mark.parametrize("name", threshold.ON_PAIRS)
def test_nor_is_one_on_pairs(name):
    assert max(threshold.on_pairs(threshold.ON_PAIRS[name][0], 60, TRIALS)) <= MOST_WRONG


def test_that_trial_catches_replicates_that_are_too_bold():
    def bold(random, over, rows):
        draws = over.mean(rows, threshold.scatter(random, rows))
        return threshold.MARGIN("", draws[0] + (draws - draws[0]) / 3), 0

    assert min(threshold.on_grid(bold, 12, TRIALS)) > MOST_WRONG


def test_effects_of_the_papers_size_are_found():
    rows = power.rows(8)
    assert len(rows) > 30
    weak = [row["test"] for row in rows if row["refuted"] != "0%" or int(row["holds"][:-1]) < 50]
    assert weak == ["`nli-selective-yet-interfering`"]  # the paper's own figures lie on its threshold


def test_equal_models_seldom_fail_the_gate():
    assert max(gate.alarms(gate.weak, 60)) <= MOST_WRONG


@pytest.mark.parametrize("network", ["llama", "gpt2", "sums"])
@pytest.mark.long
def test_nothing_replicates_on_a_network_that_has_learnt_nothing(network):
    words = tiny.tokenizer()
    config = tiny.config(network.replace("sums", "llama"), len(words), depth=3)
    found = untrained.findings((word_sums if network == "sums" else initialised)(config, "float32", 1), words)
    assert len(found) == 19
    assert "replicates" not in set(found.outcome)
    assert network != "sums" or found.reason.str.contains("word vectors|twin").any()  # only a twin stops that one
