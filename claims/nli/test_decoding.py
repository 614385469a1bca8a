"""RQ1 and Appendix D.9: the operation can be read from the differences, and is more than its label."""

from opclaims.papers.nli.criteria import SIX_OPERATIONS, require_answers, within_label
from opclaims.papers.nli.terms import MODELS
from opclaims.terms import COMPONENTS
from pytest_opclaims import NEARLY_ALL, NEGLIGIBLE, NLI, claim, require_data

DECODING = ("nli-decodable", "nli-within-label")
PAPERS_LEAST = 0.848


@claim(
    "nli-decodable",
    domains=NLI,
    section="RQ1, Table 8",
    strength=[f"decoding.{component}.accuracy.mean" for component in COMPONENTS],
)
def test_the_operation_is_decodable(decoding):
    """At its best layer each component decodes the operation with an accuracy in the paper's range, from 84.8%."""
    assert accurate(min(decoding[component].accuracy.mean for component in COMPONENTS), decoding)


@claim("nli-decodable-beats-words", domains=NLI, control_of=DECODING)
def test_decoding_beats_a_bag_of_words(shortcuts):
    """The residual stream's differences decode the operation better than the words do, on the crossed set too."""
    assert beats_words(shortcuts.by_premise)
    assert beats_words(shortcuts.crossed)


@claim("nli-decodable-beats-clean", domains=NLI, control_of=DECODING)
def test_decoding_beats_the_clean_input(shortcuts):
    """They decode better than the state on the clean pair, to which no operation has been applied."""
    assert shortcuts.by_premise.accuracy_over_clean.mean > 0


@claim("nli-decodable-new-substitutions", domains=NLI.having("spans"), control_of=DECODING)
def test_decoding_holds_on_new_substitutions(decoding, shortcuts):
    """With no substitution shared between training and test, accuracy stays in that range and beats the words."""
    require_data("new_substitutions" in shortcuts, "an operation has too few substitutions to hold any out")
    assert accurate(shortcuts.new_substitutions.model_accuracy, decoding)
    assert beats_words(shortcuts.new_substitutions)


@claim(
    "nli-decodable-crossed",
    domains=NLI,
    control_of=DECODING,
    since="0.2.0",
    strength=[f"crossed_set.{component}.accuracy" for component in COMPONENTS],
)
def test_decoding_holds_when_operations_share_their_sentences(crossed_set):
    """Where every operation edits the same sentences, each component's accuracy stays in the paper's range."""
    assert accurate(min(crossed_set[component].accuracy for component in COMPONENTS), crossed_set)


@claim("nli-decodable-answered", domains=NLI, control_of="nli-decodable", since="0.2.0")
def test_decoding_holds_on_pairs_that_the_model_gets_right(decoding, answered):
    """On pairs that the model answers rightly, each component's accuracy stays in the paper's range."""
    require_answers(answered)
    assert accurate(min(answered[component].accuracy for component in COMPONENTS), decoding)


@claim("nli-beats-random", domains=NLI, section="RQ1")
def test_decoding_beats_random_subspaces(decoding):
    """Each component's best layer beats random subspaces of rank 4, averaged over the layers."""
    parts = [decoding[component] for component in COMPONENTS]
    assert all(part.accuracy.mean > part.mean_over_layers.rank_4_random_accuracy for part in parts)


@claim("nli-beats-matched-random", domains=NLI, control_of="nli-beats-random", since="0.2.0")
def test_it_beats_as_many_random_dimensions(decoding):
    """It also beats random subspaces with as many dimensions as it has, at the same layer."""
    assert all(decoding[at].accuracy.mean > decoding[at].random_accuracy for at in COMPONENTS)


@claim("nli-beats-pooled-pca", domains=NLI, control_of="nli-beats-random")
def test_decoding_beats_components_that_ignore_the_operations(decoding):
    """The operations' subspaces decode better than as many principal components of all the differences."""
    assert min(decoding[component].accuracy_over_pooled_pca.mean for component in COMPONENTS) > 0


@claim("nli-best-layers-differ", domains=NLI, section="D.2", description=True)
def test_decoding_and_selectivity_peak_at_different_layers(decoding, selectivity):
    """For some component, the best layer for decoding is not the best for selectivity."""
    assert any(decoding[component].layer != selectivity[component].layer for component in COMPONENTS)


@claim("nli-accuracy-profile", domains=NLI, section="D.2", description=True)
def test_accuracy_climbs_and_then_levels_off(decoding):
    """Accuracy is higher in the middle third of the layers than at the first, and the last third keeps 85% of that."""
    parts = [decoding[component] for component in COMPONENTS]
    assert all(part.middle_third_accuracy > part.first_layer_accuracy for part in parts)
    assert all(part.last_third_accuracy >= NEARLY_ALL * part.middle_third_accuracy for part in parts)


@claim("nli-silhouette", domains=NLI, section="D.3", description=True)
def test_tsne_shows_no_clean_clusters(clusters):
    """Under t-SNE, even the layer that clusters best has a negative silhouette."""
    assert max(clusters[component].tsne_silhouette for component in COMPONENTS) < 0


@claim(
    "nli-within-label",
    domains=SIX_OPERATIONS,
    section="D.9",
    strength=[f"crossed_set.residual.within_{label}_accuracy" for label in ("contradiction", "neutral")],
)
def test_operations_decode_with_the_label_fixed(decoding, crossed_set):
    """Among the three operations of each label, accuracy is above chance, also where they edit the same sentences."""
    assert min(within_label(crossed_set)) > 1 / 3
    assert min(within_label(decoding)) > 1 / 3


@claim("nli-within-label-rho", domains=NLI, section="D.9")
def test_selectivity_persists_within_a_label(labels):
    """Against operations with the same label, every operation's ratio is above 1 in every component."""
    assert labels.least_within_label_ratio > 1


@claim("nli-within-label-crossfit", domains=NLI, control_of="nli-within-label-rho")
def test_it_persists_when_cross_fitted(labels):
    """Every such ratio is still above 1 when it is cross-fitted, at each component's peak."""
    assert labels.crossfit.weakest_within_label_ratio > 1


@claim("nli-label-overlap", domains=NLI, section="D.9", description=True)
def test_label_and_operation_subspaces_largely_coincide(labels):
    """The label subspaces overlap most of the operations', and hold most of the differences' energy."""
    assert labels.overlap > 1 / 2
    assert labels.label_variance > 1 / 2


@claim("nli-residualised", domains=NLI, section="D.9")
def test_removing_the_label_raises_selectivity(labels):
    """With the label's directions projected out, selectivity rises, and every ratio is above 1."""
    assert labels.residualised_ratio > labels.ratio
    assert labels.least_residualised_ratio > 1


@claim("nli-residualised-crossfit", domains=NLI, control_of="nli-residualised")
def test_the_rise_is_the_labels_and_not_whitening(labels):
    """Cross-fitted, removing the label raises selectivity, and by more than removing as many top components."""
    assert labels.crossfit.residualised_ratio > max(labels.crossfit.ratio, labels.crossfit.pca_removed_ratio)


@claim("nli-probe-depth", domains=NLI.having("label groups"), section="D.9", across=MODELS)
def test_label_and_operation_probes_peak_apart_only_sometimes(decoding):
    """Somewhere the two probes peak over 15% of the depth apart, and somewhere less."""
    gaps = [own[component].depth_from_label_peak for own in decoding.values() for component in COMPONENTS]
    assert min(gaps) < NEGLIGIBLE < max(gaps)


def accurate(accuracy, table):
    """A probe that falls short on a sample of the pairs might not on all of them."""
    require_data(accuracy >= PAPERS_LEAST or table.every_pair, "accuracy is under 84.8% on a sample of the pairs")
    return accuracy >= PAPERS_LEAST


def beats_words(split):
    return min(split.accuracy_over_words.mean, split.accuracy_over_all_words.mean) > 0
