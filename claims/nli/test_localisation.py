"""RQ4: evidence for the label arrives late, through different components in different models."""

from opclaims.analysis.ranks import kendalls_w
from opclaims.papers.nli.criteria import SIX_OPERATIONS, UPPER_NETWORK, require_nli_competence
from opclaims.papers.nli.terms import GEMMA3, MODELS, PHI3, QWEN2, QWEN3_SMALL
from pytest_opclaims import NEGLIGIBLE, NLI, claim, require


@claim("nli-lens-late", domains=NLI, section="RQ4", strength="localisation.evidence.peak")
def test_label_evidence_peaks_late(localisation):
    """Under the logit lens, the evidence that a change adds for its label peaks at 59% of the depth or later."""
    assert rising(localisation).peak_depth >= UPPER_NETWORK


@claim("nli-lens-onset", domains=NLI, section="RQ4, D.4", not_about=(GEMMA3,))
def test_it_stays_flat_for_long(localisation):
    """Below 60% of the depth, no operation's evidence, either way, reaches 15% of the peak."""
    evidence = rising(localisation)
    assert evidence.size_before_onset < NEGLIGIBLE * evidence.peak


@claim("nli-lens-onset", domains=NLI, section="RQ4, D.4", across=MODELS)
def test_qwen2_rises_last(localisation):
    """Qwen2.5 is the last of the four to reach half of its peak."""
    depths = {model: rising(own).half_peak_depth for model, own in localisation.items()}
    assert depths.pop(QWEN2) > max(depths.values())


@claim("nli-lens-phi-dip", domains=NLI, section="Figure 5", about=(PHI3,))
def test_phi_dips_before_it_rises(localisation):
    """The evidence has a negative local minimum between 65% and 80% of the depth."""
    assert rising(localisation).late_dip < 0


@claim("nli-lens-gemma-phases", domains=NLI, section="RQ4", about=(GEMMA3,))
def test_gemma_rises_dips_and_surges(localisation):
    """The evidence rises early, dips between 55% and 70% of the depth, and then passes its early high."""
    evidence = rising(localisation)
    assert evidence.middle_low < evidence.early_high < evidence.late_high


@claim("nli-lens-gemma-phases", domains=NLI, section="RQ4", across=MODELS)
def test_gemmas_lead_is_the_largest(localisation):
    """Without the final norm, as the paper reads it, Gemma's peak is the largest of the four."""
    assert max(localisation, key=lambda model: localisation[model].raw_lens.peak) == GEMMA3


@claim("nli-dla", domains=SIX_OPERATIONS, section="RQ4, D.5", about=(PHI3,))
def test_attention_drives_phi(localisation):
    """Attention's positive attribution passes the MLP's for most operations."""
    assert localisation.attribution.attention_leads >= 4


@claim("nli-dla", domains=SIX_OPERATIONS, section="RQ4, D.5", about=(GEMMA3,))
def test_the_mlp_drives_gemma(localisation):
    """The MLP's positive attribution passes attention's for most operations."""
    assert localisation.attribution.mlp_leads >= 4


@claim("nli-dla", domains=SIX_OPERATIONS, section="RQ4, D.5", about=(QWEN3_SMALL,))
def test_qwen3_is_mixed(localisation):
    """Attention leads for some operations and the MLP for others."""
    assert min(localisation.attribution.attention_leads, localisation.attribution.mlp_leads) >= 1


@claim("nli-dla", domains=SIX_OPERATIONS, section="RQ4, D.5", about=(QWEN2,))
def test_qwen2_is_balanced(localisation):
    """Attention and the MLP each have half of the positive attribution, to within 15% of the whole."""
    assert abs(localisation.attribution.attention_fraction - 1 / 2) <= NEGLIGIBLE


@claim("nli-no-commit-order", domains=NLI, section="RQ4", across=MODELS)
def test_operations_commit_in_no_consistent_order(localisation):
    """The four models' orders of commitment disagree more than they agree, with a Kendall's W under a half."""
    orders = [[own.commitment_depth[name] for name in own.commitment_depth] for own in localisation.values()]
    require(all(len(set(order)) > 1 for order in orders), "in some model every operation commits at one layer")
    assert kendalls_w(orders) < 1 / 2


def rising(localisation):
    """In a model that cannot do the task, what the lens reads is not evidence."""
    require_nli_competence(localisation)
    require(localisation.evidence.peak > 0, "a change adds evidence for its label at no layer")
    return localisation.evidence
