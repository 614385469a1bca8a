"""RQ1 and Appendix D.9: the operation can be read from the differences, and is more than its label."""

from statistics import mean

from opclaims.papers.nli.criteria import SIX_OPERATIONS
from opclaims.papers.nli.terms import MODELS
from opclaims.terms import COMPONENTS
from pytest_opclaims import NLI, claim, require

DECODING = ("nli-decodable", "nli-within-label")


@claim("nli-decodable", domains=NLI, section="RQ1, Table 8")
def test_the_operation_is_decodable(decoding):
    """At its best layer each component decodes the operation with 80% accuracy, and two of the three with 90%."""
    worst, middle, _ = sorted(decoding[component].accuracy.mean for component in COMPONENTS)
    assert worst >= 0.8
    assert middle >= 0.9


@claim("nli-decodable-beats-words", domains=NLI, control_of=DECODING)
def test_decoding_beats_a_bag_of_words(shortcuts):
    """The residual stream's differences decode better than the difference of the two hypotheses' words."""
    assert shortcuts.by_premise.accuracy_over_words.low > 0


@claim("nli-decodable-beats-clean", domains=NLI, control_of=DECODING)
def test_decoding_beats_the_clean_input(shortcuts):
    """They decode better than the state on the clean pair, to which no operation has been applied."""
    assert shortcuts.by_premise.accuracy_over_clean.low > 0


@claim("nli-decodable-new-substitutions", domains=NLI.having("spans"), control_of=DECODING)
def test_decoding_holds_on_new_substitutions(shortcuts):
    """With no substitution shared between training and test, accuracy is 80% and beats a bag of words."""
    require("new_substitutions" in shortcuts, "an operation has too few substitutions to hold any out")
    assert shortcuts.new_substitutions.model_accuracy >= 0.8
    assert shortcuts.new_substitutions.accuracy_over_words.low > 0


@claim("nli-decodable-crossed", domains=NLI, control_of=DECODING)
def test_decoding_holds_when_operations_share_their_sentences(shortcuts):
    """On the crossed set, where every operation edits the same sentences, accuracy is 80% and beats a bag of words."""
    assert shortcuts.crossed.model_accuracy >= 0.8
    assert shortcuts.crossed.accuracy_over_words.low > 0


@claim("nli-beats-random", domains=NLI, section="RQ1")
def test_decoding_beats_random_subspaces(decoding):
    """At the best layer it beats 95% of random subspaces of the same dimension, and their mean by 5 points."""
    parts = [decoding[component] for component in COMPONENTS]
    assert all(part.accuracy.mean > part.random_95th_accuracy for part in parts)
    assert all(part.accuracy.mean >= part.random_accuracy + 0.05 for part in parts)


@claim("nli-beats-pooled-pca", domains=NLI, control_of="nli-beats-random")
def test_decoding_beats_components_that_ignore_the_operations(decoding):
    """The operations' subspaces decode better than as many principal components of all the differences."""
    assert min(decoding[component].accuracy_over_pooled_pca.low for component in COMPONENTS) > 0


@claim("nli-best-layers-differ", domains=NLI, section="D.2")
def test_decoding_and_selectivity_peak_at_different_layers(decoding, selectivity):
    """For two components of the three, the best layer for decoding is not the best for selectivity."""
    assert sum(decoding[component].layer != selectivity[component].layer for component in COMPONENTS) >= 2


@claim("nli-accuracy-profile", domains=NLI, section="D.2")
def test_accuracy_climbs_and_then_levels_off(decoding):
    """The middle third of the layers is 5 points above the first layer, and the last third within 10 of the middle."""
    parts = [decoding[component] for component in COMPONENTS]
    assert all(part.middle_third_accuracy > part.first_layer_accuracy + 0.05 for part in parts)
    assert all(abs(part.last_third_accuracy - part.middle_third_accuracy) <= 0.1 for part in parts)


@claim("nli-silhouette", domains=NLI, section="D.3")
def test_tsne_shows_no_clean_clusters(clusters):
    """Under t-SNE, even the layer that clusters best has a negative silhouette."""
    assert max(clusters[component].tsne_silhouette for component in COMPONENTS) < 0


@claim("nli-within-label", domains=SIX_OPERATIONS, section="D.9")
def test_operations_decode_with_the_label_fixed(decoding):
    """Among three operations with one label, accuracy is above 40% for each component, and 50% on average."""
    names = [f"within_{label}_accuracy" for label in ("contradiction", "neutral")]
    require(all(name in decoding.residual for name in names), "a label has fewer than two operations")
    groups = [[decoding[component][name] for component in COMPONENTS] for name in names]
    assert min(map(min, groups)) > 0.4
    assert min(map(mean, groups)) >= 0.5


@claim("nli-within-label-rho", domains=NLI, section="D.9")
def test_selectivity_persists_within_a_label(labels):
    """Against operations with the same label, every ratio is above 1, and their mean is at least 1.1."""
    assert labels.least_within_label_ratio > 1
    assert labels.within_label_ratio >= 1.1


@claim("nli-within-label-crossfit", domains=NLI, control_of="nli-within-label-rho")
def test_it_persists_when_cross_fitted(labels):
    """Cross-fitted at each component's peak, the within-label ratio is above 1, and at least 1.1 on average."""
    assert labels.crossfit.least_within_label_ratio > 1
    assert labels.crossfit.within_label_ratio >= 1.1


@claim("nli-label-overlap", domains=NLI, section="D.9")
def test_label_and_operation_subspaces_largely_coincide(labels):
    """The label subspaces overlap the operations' by 0.75, and hold 75% of the differences' energy."""
    assert labels.overlap >= 0.75
    assert labels.label_variance >= 0.75


@claim("nli-residualised", domains=NLI, section="D.9")
def test_removing_the_label_raises_selectivity(labels):
    """With the label's directions projected out, selectivity rises by half, and every ratio is above 1."""
    assert labels.residualised_ratio >= 1.5 * labels.ratio
    assert labels.least_residualised_ratio > 1


@claim("nli-residualised-crossfit", domains=NLI, control_of="nli-residualised")
def test_the_rise_is_the_labels_and_not_whitening(labels):
    """Cross-fitted, removing the label raises selectivity, and by more than removing as many top components."""
    assert labels.crossfit.residualised_ratio > max(labels.crossfit.ratio, labels.crossfit.pca_removed_ratio)


@claim("nli-probe-depth", domains=NLI.having("label groups"), section="D.9", across=MODELS)
def test_label_and_operation_probes_peak_apart_only_sometimes(decoding):
    """Somewhere the two probes peak 30% of the depth apart, and somewhere within 10%."""
    gaps = [own[component].depth_from_label_peak for own in decoding.values() for component in COMPONENTS]
    assert max(gaps) >= 0.3
    assert min(gaps) <= 0.1
