"""Section 4.5: the directions work on other operands, in other frames and under other words."""

from opclaims.papers.operators.criteria import ANIMALS, COUNTRY_LIKE
from pytest_opclaims import NEARLY_ALL, NEGLIGIBLE, RELATIONAL, claim, require


@claim("op-heldout", domains=COUNTRY_LIKE, section="4.5, 4.7")
def test_directions_transfer_to_unseen_operands(heldout):
    """Built on half of the operands, the directions flip every pair on the rest."""
    assert heldout.flipped_pairs == heldout.pairs


@claim("op-animals-heldout", domains=ANIMALS, section="4.5", strength="heldout.effect")
def test_directions_transfer_to_unseen_animals(heldout):
    """Built on half of the animals, the directions flip every pair on the rest, with at least 85% of the effect."""
    assert heldout.flipped_pairs == heldout.pairs
    assert heldout.effect >= NEARLY_ALL * heldout.in_sample_effect


@claim("op-heldout-partitions", domains=COUNTRY_LIKE, section="4.5")
def test_they_transfer_on_every_split(partitions):
    """On each of six splits, every pair flips."""
    assert partitions.least_flipped_share == 1


@claim("op-leave-country-out", domains=COUNTRY_LIKE, section="4.5")
def test_they_transfer_one_operand_at_a_time(partitions):
    """With each operand left out of its own directions, at least 85% of cells flip."""
    assert partitions.leave_one_out.sign_correct >= NEARLY_ALL


@claim("op-frames", domains=COUNTRY_LIKE, section="4.5")
def test_directions_transfer_across_frames(frames):
    """Every pair flips in every combination of the frame that builds and the frame that is tested."""
    assert frames.flipped == frames.swaps


@claim("op-frame-invariant", domains=COUNTRY_LIKE, section="4.5")
def test_the_effect_does_not_depend_on_the_test_frame(frames):
    """Built in the canonical frame, the effect varies by under 15% across the tested frames."""
    require(frames.within_effect > 0, "the swap has no effect to transfer")
    assert frames.effect_range < NEGLIGIBLE * frames.within_effect


@claim("op-animals-frames", domains=ANIMALS, section="4.5")
def test_animal_directions_transfer_across_frames(frames):
    """Every pair flips when built in one frame and tested in another, and the effect varies by under 15%."""
    assert frames.crossing_flipped == frames.crossing_swaps
    assert frames.effect_range < NEGLIGIBLE * frames.within_effect


@claim("op-lexical", domains=COUNTRY_LIKE, section="4.5")
def test_directions_survive_rewording(wording):
    """Every pair flips from either wording to the other, and the rewording keeps at least 85% of the effect."""
    assert wording.crossing_flipped == wording.crossing_swaps
    assert wording.transferred_effect >= NEARLY_ALL * wording.within_effect


@claim(
    "op-heldout-calibrated",
    domains=RELATIONAL,
    control_of=("op-heldout", "op-heldout-partitions", "op-leave-country-out", "op-animals-heldout"),
    strength="calibrated.heldout.own_answer_gain.mean",
)
def test_held_out_transfer_needs_the_operand(calibrated):
    """At the calibrated dose, held-out operands get their own answer more often than an unrelated prompt does."""
    needs_the_operand(calibrated.heldout)


@claim(
    "op-frames-calibrated",
    domains=RELATIONAL.having("frames"),
    control_of=("op-frames", "op-frame-invariant", "op-animals-frames"),
    strength="calibrated.frames.own_answer_gain.mean",
)
def test_transfer_across_frames_needs_the_operand(calibrated):
    """At the calibrated dose, prompts in other frames get their own answer more often than an unrelated one does."""
    needs_the_operand(calibrated.frames)


@claim(
    "op-lexical-calibrated",
    domains=RELATIONAL.having("rewording"),
    control_of="op-lexical",
    strength="calibrated.wording.own_answer_gain.mean",
)
def test_transfer_across_wordings_needs_the_operand(calibrated):
    """At the calibrated dose, reworded prompts get their own answer more often than an unrelated one does."""
    needs_the_operand(calibrated.wording)


def needs_the_operand(transfer):
    require(transfer.ceiling >= 0.10, "the clean prompts say their own answer under 10% of the time")
    assert transfer.says_target_gain.mean > 0
    assert transfer.own_answer_gain.mean > 0
