"""Section 4.1: adding the difference of two operator directions swaps the relation."""

from opclaims.papers.operators.criteria import ANIMALS, COUNTRY_LIKE, require_swap
from opclaims.papers.operators.terms import GEMMA2, MODELS, QWEN3_LARGE, QWEN3_SMALL
from pytest_opclaims import NEGLIGIBLE, RELATIONAL, claim, require, require_data


@claim(
    "op-swap-flips",
    domains=RELATIONAL,
    section="4.1, 4.7",
    headline=True,
    strength=("swap.flipped_pairs", "swap.effect"),
)
@claim(
    "op-animals-swap",
    domains=ANIMALS,
    section="4.5",
    repeats="op-swap-flips",
    strength=("swap.flipped_pairs", "swap.effect"),
)
def test_every_swap_flips_the_margin(swap):
    """Adding v(target) - v(source) makes the model prefer the target's answer, for every ordered pair."""
    assert swap.flipped_pairs == swap.pairs


@claim("op-swap-needs-prompt", domains=RELATIONAL, control_of=("op-swap-flips", "op-animals-swap"), headline=True)
def test_the_swap_depends_on_the_prompt(swap):
    """The steered margins depend on the prompt: an unrelated one moves them by over 15% of their size."""
    assert swap.unrelated_prompt.moved > NEGLIGIBLE * swap.unrelated_prompt.size


@claim("op-swap-beats-answer-vector", domains=COUNTRY_LIKE, control_of="op-swap-flips")
def test_the_operator_vector_is_more_than_a_push_toward_its_answers(answer_vector):
    """At the calibrated dose, the operator vector says the target more often than a push toward the answers does."""
    best = max(answer_vector.operator_calibrated.says_target, answer_vector.answers_calibrated.says_target)
    require(best >= 0.10, "neither vector produces the target 10% of the time")
    assert answer_vector.operator_minus_answers.mean > 0


@claim("op-clean-margin", domains=COUNTRY_LIKE, section="A")
def test_clean_prompts_favour_the_source(swap):
    """Without steering, the mean margin favours the source's answer."""
    assert swap.clean < 0


@claim("op-swap-contrast", domains=COUNTRY_LIKE, section="4.1")
def test_swaps_beat_noise(swap):
    """Swaps move the margin further than norm-matched noise does."""
    assert swap.effect > 0


@claim("op-random-null", domains=COUNTRY_LIKE, section="4.1")
def test_noise_leaves_the_margin_near_zero(swap):
    """Norm-matched noise leaves a margin under 15% of the swap's effect."""
    require_swap(swap)
    assert abs(swap.noise) < NEGLIGIBLE * swap.effect


@claim("op-pair-cis", domains=COUNTRY_LIKE, section="4.1", description=True)
def test_no_pairs_interval_includes_zero(swap):
    """Every pair's operand-bootstrap interval for the steered margin is above zero."""
    assert swap.pairs_clear_of_zero == swap.pairs


@claim(
    "op-syncretic-weakest",
    domains=COUNTRY_LIKE.having("syncretic"),
    section="4.1, 4.4",
    description=True,
    broken_on=(QWEN3_SMALL, QWEN3_LARGE),
)
def test_the_syncretic_swaps_are_the_weakest(swap):
    """The two swaps between operators that share a word have the two smallest steered margins."""
    require_data("syncretic_place" in swap, "the guard keeps no cell of the syncretic pair")
    assert swap.syncretic_place == 2


@claim("op-drop-operator", domains=COUNTRY_LIKE, section="3")
def test_no_one_operator_carries_the_result(swap):
    """With any one operator left out, over 15% of the effect remains."""
    require_swap(swap)
    assert swap.without_one_operator.least_effect > NEGLIGIBLE * swap.effect


@claim("op-gemma-strongest", domains=RELATIONAL.only("countries"), section="4.7", across=MODELS)
def test_gemmas_effects_are_the_largest(swap, geometry):
    """Of the three models, Gemma has the largest effect and the smallest interaction."""
    assert max(swap, key=lambda model: swap[model].effect) == GEMMA2
    assert min(geometry, key=lambda model: geometry[model].query.interaction) == GEMMA2
