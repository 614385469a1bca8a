"""A finding's outcome follows from its tests, and from the model's twins."""

import pytest

from judging.made_up import COUNTRIES, between
from opclaims.errors import OpclaimsError
from opclaims.judging.claims import Claim
from opclaims.judging.findings import Finding, Jury, On
from opclaims.judging.judge import Verdict
from opclaims.summaries import Found
from opclaims.twins import Twin
from pytest_opclaims import RELATIONAL, require

UNDECIDED = between(0, 2)
FAILS = {"effect": 0, "general": 0}
FIRST, SECOND = Twin


def large(swap):
    """The effect is large."""
    assert swap.effect > 1


def general(swap):
    """It is general."""
    require(swap.able, "it cannot do the task")
    assert swap.general > 1


def specific(swap):
    """It is specific."""
    assert swap.specific > 1


def size(swap):
    return swap.effect


CLAIMS = [Claim(function.__name__, function, RELATIONAL) for function in (large, general, specific)]


class Models:
    """Every test holds but for the figures given, and a twin that is not given fails. `twins` makes a finding ask."""

    def __init__(self, twins=None, **model):
        usual = {"effect": 2, "general": 2, "specific": 2, "able": True}
        own = dict.fromkeys(Twin, FAILS) | (twins or {}) | {"model": model}
        self.figures, self.fetched = {name: usual | figures for name, figures in own.items()}, []
        self.details = {"decided_by": ("large", "general"), "caveats": ("specific",), "twin": twins is not None}

    def fetch(self, source):
        self.fetched.append((source.model, source.domain.name))
        return Found.of(self.figures[source.model], source.experiment.name)

    def conclude(self, claims=CLAIMS, judged=lambda claim, domain: None, stands_for=None, **details):
        jury = Jury(claims, self.fetch, "model", stands_for, "quick", ["theirs"], judged)
        return jury.conclude(Finding("made-up", size, RELATIONAL, **self.details | details), COUNTRIES)


def test_it_replicates_when_every_deciding_test_holds():
    assert Models().conclude().in_words() == {
        "outcome": "replicates",
        "reason": "",
        "decided_by": ["large", "general"],
        "caveats": [],
    }


@pytest.mark.parametrize("other", [2, UNDECIDED])
def test_one_refuted_test_contradicts_it(other):
    assert Models(effect=other, general=0).conclude()[:2] == ("contradicted", "general is refuted: It is general.")


def test_an_undecided_test_leaves_it_not_shown_for_lack_of_power():
    found = Models(effect=UNDECIDED).conclude()
    assert found.outcome == "not shown"
    assert found.reason.startswith("the data lack the power (large: ")


@pytest.mark.parametrize("other", [2, UNDECIDED])
def test_a_lack_of_skill_is_named_before_a_lack_of_power(other):
    found = Models(effect=other, able=False).conclude()
    assert found[:2] == ("not shown", "the model lacks the skill (general: it cannot do the task)")


def test_it_is_not_shown_without_a_test():
    assert Models().conclude(decided_by=()).outcome == "not shown"


def test_a_test_that_is_not_for_these_data_leaves_it_open():
    found = Models().conclude([Claim("large", large, RELATIONAL.only("animals")), *CLAIMS[1:]])
    assert found.outcome == "not shown"
    assert "does not run on these data" in found.reason


@pytest.mark.parametrize("details", [{"about": ("theirs",)}, {"description": True}])
def test_a_test_for_the_papers_own_models_decides_on_those_alone(details):
    claims = [Claim("large", large, RELATIONAL, **details), *CLAIMS[1:]]
    assert Models(effect=0).conclude(claims).outcome == "replicates"
    assert Models(effect=0).conclude(claims, stands_for="theirs").outcome == "contradicted"


def test_a_test_on_another_domain_takes_the_function_and_the_figures_for_that_domain():
    models = Models(specific=0)
    claims = [Claim("large", large, RELATIONAL.only("countries")), Claim("large", specific, RELATIONAL.only("animals"))]
    assert models.conclude(claims, decided_by=(On("animals", "large"),), caveats=()).outcome == "contradicted"
    assert models.fetched == [("model", "animals")]


def test_a_mistake_in_a_test_is_raised():
    with pytest.raises(OpclaimsError, match="TypeError"):
        Models(effect="text").conclude()


@pytest.mark.parametrize(("control", "caveats"), [(0, ["specific is refuted: It is specific."]), (UNDECIDED, [])])
def test_only_a_refuted_control_is_a_caveat_and_none_changes_the_outcome(control, caveats):
    found = Models(specific=control).conclude().in_words()
    assert (found["outcome"], found["caveats"]) == ("replicates", caveats)


@pytest.mark.parametrize("twin", Twin)
@pytest.mark.parametrize(
    ("effect", "figures", "outcome"),
    [
        pytest.param(2, {}, "uninformative", id="the same"),
        pytest.param(2, {"effect": 5}, "uninformative", id="larger in the twin"),
        pytest.param(2.29, {}, "uninformative", id="under 15% beyond"),
        pytest.param(between(2, 3), {}, "uninformative", id="not clearly beyond"),
        pytest.param(2.31, {}, "replicates", id="beyond"),
        pytest.param(2, {"general": 0}, "replicates", id="the twin fails a test"),
        pytest.param(2, {"general": UNDECIDED}, "not shown", id="an undecided twin"),
        pytest.param(3, {"general": UNDECIDED}, "replicates", id="beyond an undecided twin"),
        pytest.param(2, {"specific": 0}, "uninformative", id="the twin fails only a control"),
    ],
)
def test_each_twin_says_whether_training_made_the_difference(effect, figures, outcome, twin):
    found = Models({twin: figures}, effect=effect).conclude()
    assert found.outcome == outcome
    assert (twin in found.reason) == (outcome != "replicates")
    assert [each.test.id for each in found.twins[twin]] == ["large", "general", "beyond the twin"]
    assert not found.caveats


def test_a_twin_that_gives_the_same_outweighs_an_undecided_one_and_ends_the_search():
    assert Models({FIRST: {"general": UNDECIDED}, SECOND: {}}).conclude().outcome == "uninformative"
    models = Models({FIRST: {}, SECOND: {"general": UNDECIDED}})
    assert models.conclude().outcome == "uninformative"
    assert {model for model, _ in models.fetched} == {"model", FIRST}


def test_the_model_and_its_twin_are_compared_replicate_by_replicate():
    assert Models({FIRST: {"effect": between(2, 8)}}, effect=between(3, 12)).conclude().outcome == "replicates"
    assert Models({FIRST: {"effect": between(8, 2)}}, effect=between(3, 12)).conclude().outcome == "uninformative"


@pytest.mark.parametrize(
    ("twins", "figures", "fetched"),
    [
        ({}, {}, True),
        ({}, {"specific": 0}, True),
        (None, {}, False),
        ({}, {"effect": 0}, False),
        ({}, {"effect": UNDECIDED}, False),
        ({}, {"able": False}, False),
    ],
)
def test_twins_are_fetched_only_for_a_finding_that_asks_and_would_replicate(twins, figures, fetched):
    models = Models(twins, **figures)
    models.conclude()
    assert {model for model, _ in models.fetched} - {"model"} == (set(Twin) if fetched else set())


def test_known_verdicts_stand_for_the_model_and_never_for_its_twin():
    found = Models({FIRST: {"general": 0}}, general=0).conclude(judged=lambda claim, domain: Verdict("holds"))
    assert [each.verdict.outcome for each in found.deciding] == ["holds", "holds"]
    assert [each.verdict.outcome for each in found.twins[FIRST][:2]] == ["holds", "refuted"]
