"""Section 4.5: the directions work on other operands, in other frames and under other words."""

from opclaims.papers.operators.criteria import ANIMALS, COUNTRY_LIKE
from pytest_opclaims import RELATIONAL, claim, require

NO_EFFECT = "the swap has no effect to transfer"


@claim("op-heldout", domains=COUNTRY_LIKE, section="4.5, 4.7")
def test_directions_transfer_to_unseen_operands(swap, heldout):
    """Built on half of the operands, the directions flip every pair on the rest, with 75% of the contrast."""
    assert heldout.flipped_pairs == heldout.pairs
    assert heldout.contrast.low > 0
    assert heldout.contrast.mean >= 0.75 * swap.contrast.mean


@claim("op-animals-heldout", domains=ANIMALS, section="4.5")
def test_directions_transfer_to_unseen_animals(swap, heldout):
    """Built on half of the animals, the directions flip every pair on the rest, with 85% of the contrast."""
    assert heldout.flipped_pairs == heldout.pairs
    assert heldout.contrast.mean >= 0.85 * swap.contrast.mean


@claim("op-heldout-partitions", domains=COUNTRY_LIKE, section="4.5")
def test_they_transfer_on_every_split(swap, partitions):
    """On each of six splits, every pair flips, with 75% of the in-sample contrast."""
    assert partitions.least_flipped_share == 1
    assert partitions.least_contrast >= 0.75 * swap.contrast.mean


@claim("op-leave-country-out", domains=COUNTRY_LIKE, section="4.5")
def test_they_transfer_one_operand_at_a_time(partitions):
    """With each operand left out of its own directions, 95% of cells flip."""
    assert partitions.leave_one_out.sign_correct >= 0.95


@claim("op-frames", domains=COUNTRY_LIKE, section="4.5")
def test_directions_transfer_across_frames(frames):
    """Every pair flips in every combination of the frame that builds and the frame that is tested."""
    assert frames.flipped == frames.swaps


@claim("op-frame-invariant", domains=COUNTRY_LIKE, section="4.5")
def test_the_contrast_does_not_depend_on_the_test_frame(frames):
    """Built in the canonical frame, the contrast varies by under 0.5% across test frames whose clean margins differ."""
    require(frames.within_contrast > 0, NO_EFFECT)
    require(frames.clean_range > 0.022 * frames.within_contrast, "the frames barely differ unsteered")
    assert frames.contrast_range < 0.005 * frames.within_contrast


@claim("op-animals-frames", domains=ANIMALS, section="4.5")
def test_animal_directions_transfer_across_frames(frames):
    """Every pair flips when built in one frame and tested in another, and the contrast varies by under 0.5%."""
    assert frames.crossing_flipped == frames.crossing_swaps
    assert frames.contrast_range < 0.005 * frames.within_contrast


@claim("op-lexical", domains=COUNTRY_LIKE, section="4.5")
def test_directions_survive_rewording(wording):
    """Every pair flips from either wording to the other, and the rewording keeps 90% of the contrast."""
    assert wording.crossing_flipped == wording.crossing_swaps
    assert wording.transferred_contrast >= 0.9 * wording.within_contrast


@claim(
    "op-heldout-calibrated",
    domains=RELATIONAL,
    control_of=("op-heldout", "op-heldout-partitions", "op-leave-country-out", "op-animals-heldout"),
)
def test_held_out_transfer_needs_the_operand(calibrated):
    """At the calibrated dose, held-out operands get their own answer more often than an unrelated prompt does."""
    needs_the_operand(calibrated.heldout)


@claim(
    "op-frames-calibrated",
    domains=RELATIONAL.having("frames"),
    control_of=("op-frames", "op-frame-invariant", "op-animals-frames"),
)
def test_transfer_across_frames_needs_the_operand(calibrated):
    """At the calibrated dose, prompts in other frames get their own answer more often than an unrelated one does."""
    needs_the_operand(calibrated.frames)


@claim("op-lexical-calibrated", domains=RELATIONAL.having("rewording"), control_of="op-lexical")
def test_transfer_across_wordings_needs_the_operand(calibrated):
    """At the calibrated dose, reworded prompts get their own answer more often than an unrelated one does."""
    needs_the_operand(calibrated.wording)


def needs_the_operand(transfer):
    require(transfer.ceiling >= 0.10, "the clean prompts say their own answer under 10% of the time")
    assert transfer.says_target_gain.low > 0
    assert transfer.own_answer_gain.low > 0
