"""RQ1: each operation's differences lie more in its own subspace than in the others'."""

from statistics import fmean

from opclaims.papers.nli.criteria import SIX_OPERATIONS, UPPER_NETWORK, require_answers
from opclaims.papers.nli.terms import GEMMA3, MODELS, PHI3, QWEN2, QWEN3_SMALL
from opclaims.terms import COMPONENTS
from pytest_opclaims import NEARLY_ALL, NEGLIGIBLE, NLI, claim, require_data


@claim(
    "nli-selective",
    domains=NLI,
    section="RQ1",
    headline=True,
    strength=[f"selectivity.{component}.heldout_squared_ratio" for component in COMPONENTS],
)
def test_peak_selectivity_is_above_one(selectivity):
    """At each component's peak, held-out differences have more energy in their own subspace than others' have."""
    assert min(selectivity[component].heldout_squared_ratio for component in COMPONENTS) > 1


@claim(
    "nli-selective-crossfit",
    domains=NLI,
    control_of=("nli-selective", "nli-selective-significant", "nli-selective-effect"),
    headline=True,
)
def test_selectivity_survives_cross_fitting(crossfit):
    """That held-out selectivity beats 19 shuffles of the operations, each of which gets the same search over layers."""
    assert all(crossfit[at].squared_ratio > crossfit[at].best_shuffled_squared_ratio for at in COMPONENTS)


@claim("nli-selective-crossed", domains=NLI, control_of="nli-selective", since="0.2.0")
def test_selectivity_holds_when_operations_share_their_sentences(crossed_set):
    """Where every operation edits the same sentences, held-out selectivity is still above 1 at each peak."""
    assert min(crossed_set[component].heldout_squared_ratio for component in COMPONENTS) > 1


@claim("nli-selective-answered", domains=NLI, control_of="nli-selective", since="0.2.0")
def test_selectivity_holds_on_pairs_that_the_model_gets_right(answered):
    """On pairs that the model answers rightly, held-out selectivity is still above 1 at each peak."""
    require_answers(answered)
    assert min(answered[component].heldout_squared_ratio for component in COMPONENTS) > 1


@claim("nli-selective-significant", domains=NLI, section="RQ1")
def test_selectivity_is_significant(selectivity):
    """At each peak, shuffling the selectivity matrix's columns gives p of at most 0.009."""
    require_data(selectivity.residual.smallest_p <= 0.009, "too few operations for any shuffle test to reach 0.009")
    assert max(selectivity[component].p for component in COMPONENTS) <= 0.009


@claim("nli-selective-effect", domains=NLI, section="Table 2", description=True)
def test_the_effects_are_at_least_small(selectivity):
    """At each peak, Cohen's d between the matrix's diagonal and its other cells is at least 0.35."""
    assert min(selectivity[component].cohens_d for component in COMPONENTS) >= 0.35


@claim("nli-selective-late", domains=NLI, section="RQ1")
def test_selectivity_peaks_in_the_upper_network(selectivity):
    """Each component's selectivity peaks at 59% of the depth or later."""
    assert min(selectivity[component].depth for component in COMPONENTS) >= UPPER_NETWORK


@claim("nli-selective-early-flat", domains=NLI, section="RQ1, D.1")
def test_early_layers_are_near_one(selectivity):
    """Over the first quarter of the layers selectivity is within 15% of 1, and below that of the last third."""
    parts = [selectivity[component] for component in COMPONENTS]
    assert all(abs(part.first_quarter_ratio - 1) <= NEGLIGIBLE for part in parts)
    assert all(part.first_quarter_ratio < part.last_third_ratio for part in parts)


@claim("nli-best-component", domains=NLI, section="RQ1", about=(PHI3, GEMMA3))
def test_the_mlp_leads_in_phi_and_gemma(selectivity):
    """The MLP is the most selective component."""
    assert max(COMPONENTS, key=peaks(selectivity).get) == "mlp"


@claim("nli-best-component", domains=NLI, section="RQ1", about=(QWEN3_SMALL, QWEN2))
def test_attention_leads_in_the_qwens(selectivity):
    """Attention is the most selective component."""
    assert max(COMPONENTS, key=peaks(selectivity).get) == "attention"


@claim("nli-mlp-strongest", domains=NLI, section="D.1", across=MODELS)
def test_the_mlp_is_strongest_overall(selectivity):
    """Averaged over the four models, the MLP has the highest peak."""
    assert max(COMPONENTS, key=lambda at: fmean(peaks(own)[at] for own in selectivity.values())) == "mlp"


@claim("nli-resid-weakest", domains=NLI, section="RQ1", description=True)
def test_the_residual_stream_is_weakest(selectivity):
    """The residual stream's peak is the lowest."""
    assert min(COMPONENTS, key=peaks(selectivity).get) == "residual"


@claim("nli-gemma-most-selective", domains=NLI, section="RQ2", across=MODELS)
def test_gemma_has_the_highest_peak(selectivity):
    """Gemma's best component is more selective than any of the other models'."""
    assert max(selectivity, key=lambda model: max(peaks(selectivity[model]).values())) == GEMMA3


@claim("nli-operation-order", domains=SIX_OPERATIONS, section="RQ1, D.1", description=True)
def test_selectivity_differs_by_operation(selectivity):
    """Abstraction is the most selective, and quantification and co-hyponymy come next."""
    ratio = selectivity.ratio_by_operation
    first, *upper = sorted(ratio, key=lambda name: -ratio[name].mean)[:3]
    assert first == "abstraction"
    assert set(upper) == {"quantification", "co-hyponymy"}


@claim("nli-neg-ant-overlap", domains=SIX_OPERATIONS, section="RQ1", description=True)
def test_negation_and_antonymy_fall_below_one(selectivity):
    """Negation and antonymy each have a ratio under 1 at some component's peak."""
    ratios = [selectivity[component].ratio_by_operation for component in COMPONENTS]
    assert min(ratio.negation for ratio in ratios) < 1
    assert min(ratio.antonymy for ratio in ratios) < 1


@claim("nli-rank-robust", domains=NLI, section="4, C.4", description=True)
def test_other_ranks_give_the_same_order(selectivity):
    """Ranks 2 and 8 order the operations as rank 4 does, with a Spearman correlation of at least 0.85."""
    assert min(selectivity[component].least_rank_spearman for component in COMPONENTS) >= NEARLY_ALL


@claim("nli-lengths", domains=NLI, section="B.2", uses_weights=False, description=True)
def test_edits_do_not_change_length(lengths):
    """The median changed hypothesis is within one word of the median clean one."""
    assert abs(lengths.median_words.corrupted - lengths.median_words.clean) <= 1


@claim(
    "nli-lengths-by-operation",
    domains=NLI,
    control_of="nli-lengths",
    uses_weights=False,
    broken_on=MODELS,
    description=True,
)
def test_no_operation_changes_length(lengths):
    """That holds for each operation apart."""
    assert lengths.largest_shift <= 1


def peaks(selectivity):
    return {component: selectivity[component].ratio.mean for component in COMPONENTS}
