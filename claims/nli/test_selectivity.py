"""RQ1: each operation's differences lie more in its own subspace than in the others'."""

from opclaims.papers.nli.criteria import SIX_OPERATIONS
from opclaims.papers.nli.terms import GEMMA3, MODELS, PHI3, QWEN2, QWEN3_SMALL
from opclaims.terms import COMPONENTS
from pytest_opclaims import NLI, all_exceed, averaged, claim, require


@claim("nli-selective", domains=NLI, section="RQ1", headline=True)
def test_peak_selectivity_is_above_one(selectivity):
    """Peak selectivity is above 1 for the residual stream, attention and the MLP."""
    assert min(selectivity[component].ratio.mean for component in COMPONENTS) > 1


@claim(
    "nli-selective-crossfit",
    domains=NLI,
    control_of=("nli-selective", "nli-selective-significant", "nli-selective-effect"),
    headline=True,
)
def test_selectivity_survives_cross_fitting(crossfit):
    """Scored on pairs that did not fit the subspaces, each peak is above 1 and beats shuffled operation labels."""
    assert max(crossfit[component].p for component in COMPONENTS) <= 0.05
    assert min(crossfit[component].ratio for component in COMPONENTS) > 1


@claim("nli-selective-significant", domains=NLI, section="RQ1")
def test_selectivity_is_significant(selectivity):
    """At each peak, shuffling the selectivity matrix's columns gives p of at most 0.01."""
    require(selectivity.residual.smallest_p <= 0.01, "too few operations for any shuffle test to reach 0.01")
    assert max(selectivity[component].p for component in COMPONENTS) <= 0.01


@claim("nli-selective-effect", domains=NLI, section="Table 2")
def test_the_effects_are_at_least_small(selectivity):
    """At each peak, Cohen's d between the matrix's diagonal and its other cells is at least 0.3."""
    assert min(selectivity[component].cohens_d for component in COMPONENTS) >= 0.3


@claim("nli-selective-late", domains=NLI, section="RQ1")
def test_selectivity_peaks_in_the_upper_network(selectivity):
    """Each component's selectivity peaks past 55% of the depth."""
    assert min(selectivity[component].depth for component in COMPONENTS) >= 0.55


@claim("nli-selective-early-flat", domains=NLI, section="RQ1, D.1")
def test_early_layers_are_near_one(selectivity):
    """Over the first quarter of the layers selectivity is within 0.15 of 1, and below that of the last third."""
    parts = [selectivity[component] for component in COMPONENTS]
    assert all(0.85 <= part.first_quarter_ratio <= 1.15 for part in parts)
    assert all(part.first_quarter_ratio < part.last_third_ratio for part in parts)


@claim("nli-best-component", domains=NLI, section="RQ1", about=(PHI3, GEMMA3))
def test_the_mlp_leads_in_phi_and_gemma(selectivity):
    """The MLP is the most selective component."""
    assert all_exceed([selectivity.mlp.ratio], [selectivity.residual.ratio, selectivity.attention.ratio])


@claim("nli-best-component", domains=NLI, section="RQ1", about=(QWEN3_SMALL, QWEN2))
def test_attention_leads_in_the_qwens(selectivity):
    """Attention is the most selective component."""
    assert all_exceed([selectivity.attention.ratio], [selectivity.residual.ratio, selectivity.mlp.ratio])


@claim("nli-mlp-strongest", domains=NLI, section="D.1", across=MODELS)
def test_the_mlp_is_strongest_overall(selectivity):
    """Averaged over the four models, the MLP has the highest peak."""
    residual, attention, mlp = (averaged([own[at].ratio for own in selectivity.values()]) for at in COMPONENTS)
    assert all_exceed([mlp], [residual, attention])


@claim("nli-resid-weakest", domains=NLI, section="RQ1")
def test_the_residual_stream_is_weakest(selectivity):
    """The residual stream's peak is the lowest, or within 0.02 of it."""
    assert all_exceed([selectivity.attention.ratio, selectivity.mlp.ratio], [selectivity.residual.ratio], by=-0.02)


@claim("nli-gemma-most-selective", domains=NLI, section="RQ2", across=MODELS)
def test_gemma_has_the_highest_peak(selectivity):
    """Gemma's best component is more selective than any of the other models'."""
    peaks = {
        model: max((own[at].ratio for at in COMPONENTS), key=lambda ratio: ratio.mean)
        for model, own in selectivity.items()
    }
    assert all_exceed([peaks.pop(GEMMA3)], peaks.values())


@claim("nli-operation-order", domains=SIX_OPERATIONS, section="RQ1, D.1")
def test_selectivity_differs_by_operation(selectivity):
    """Abstraction is the most selective, and with quantification and co-hyponymy is 0.3 above the other three."""
    ratio = selectivity.ratio_by_operation
    first, *upper = (ratio[name] for name in ("abstraction", "quantification", "co-hyponymy"))
    assert all_exceed([first, *upper], [ratio.specification, ratio.negation, ratio.antonymy], by=0.3)
    assert all_exceed([first], upper)


@claim("nli-neg-ant-overlap", domains=SIX_OPERATIONS, section="RQ1")
def test_negation_and_antonymy_fall_below_one(selectivity):
    """Negation and antonymy each have a ratio under 1 at some component's peak."""
    peaks = [selectivity[component].ratio_by_operation for component in COMPONENTS]
    assert min(peak.negation for peak in peaks) < 1
    assert min(peak.antonymy for peak in peaks) < 1


@claim("nli-rank-robust", domains=NLI, section="4, C.4")
def test_other_ranks_give_the_same_order(selectivity):
    """Ranks 2 and 8 order the operations as rank 4 does, with a Spearman correlation of at least 0.7."""
    assert min(selectivity[component].least_rank_spearman for component in COMPONENTS) >= 0.7


@claim("nli-lengths", domains=NLI, section="B.2", uses_weights=False)
def test_edits_do_not_change_length(lengths):
    """The median changed hypothesis is within one word of the median clean one."""
    assert abs(lengths.median_words.corrupted - lengths.median_words.clean) <= 1


@claim("nli-lengths-by-operation", domains=NLI, control_of="nli-lengths", uses_weights=False, broken_on=MODELS)
def test_no_operation_changes_length(lengths):
    """That holds for each operation apart."""
    assert lengths.largest_shift <= 1
