"""Section 4.1: the null battery."""

from pytest_opclaims import RELATIONAL, claim, require, require_precision

NO_EFFECT = "the real swap has no effect to remove"


@claim("op-null-perm-operand", domains=RELATIONAL, section="4.1", headline=True)
def test_permuting_each_operands_labels_removes_the_effect(swap, permuted):
    """Directions rebuilt with each operand's operator labels shuffled do nothing, over 20 redraws."""
    require(swap.contrast.low > 0, NO_EFFECT)
    assert permuted.contrast.low <= 0 <= permuted.contrast.high
    assert abs(permuted.contrast.mean) < 0.15 * swap.contrast.mean
    require_precision(permuted.contrast, paper_width=4.7 / 22.6 * swap.contrast.mean)
