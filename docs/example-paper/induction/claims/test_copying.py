from induction import WordLists

from pytest_opclaims import Domains, claim, require


@claim("copy-second-time", domains=Domains(WordLists))
def test_a_repeated_list_is_easier(copying):
    """A list's last word is likelier the second time."""
    assert copying.gain > 0


@claim("copy-one-layer", domains=Domains(WordLists))
def test_one_attention_layer_matters(copying):
    """Silencing one layer's attention at the last token costs over 15% of that gain."""
    require(copying.gain > 0, "the model does not copy")
    assert copying.largest_loss > 0.15 * copying.gain
