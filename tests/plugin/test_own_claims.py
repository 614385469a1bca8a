"""A project's own claims: none vanishes, none passes by mistake, and the project's other tests are left alone."""

import json
import shutil

import pytest

from command import opclaims

START = "import pytest\nfrom pytest_opclaims import *\nANIMALS = RELATIONAL.only('animals')\n"
SOUND = "@claim('sound', domains=ANIMALS)\ndef test_sound(heldout): assert heldout.pairs\n"


def project(folder, claims, *arguments):
    (folder / "conftest.py").write_text('pytest_plugins = ["pytest_opclaims"]')
    (folder / "test_own.py").write_text(START + claims)
    return opclaims(folder, "--model=model", "-p", "no:cacheprovider", *arguments, program="pytest")


def test_a_mistake_in_a_declaration_is_an_error(here):
    mistakes = {
        "@claim('sound', domains=ANIMALS)": "test_sound in test_own.py has the same id",
        "@claim('a', domains=RELATIONAL.only('countrys'))": "'countrys' is no file of this project",
        "@claim('a', domains=RELATIONAL.only('logic'))": "'logic' is not of the kind 'relational'",
        "@claim('a', domains=RELATIONAL.having('frame'))": "'frame' is no feature",
        "@claim('a', domains=Domains('logik'))": "no domain is of the kind 'logik'",
        "@claim('a', domains=NLI)": "heldout needs stimuli of the type Grid",
        "@claim('a', domains=ANIMALS, about=('gpt2',))": "'gpt2' is no model of a paper",
        "@pytest.mark.parametrize('x', [1, 2])\n@claim('a', domains=ANIMALS)": "takes no parameters",
    }
    for index, decorator in enumerate(mistakes):
        arguments = "heldout, x" if "parametrize" in decorator else "heldout"
        claim = decorator.replace("'a'", f"'a{index}'")
        (here / f"test_wrong_{index}.py").write_text(f"{START}{claim}\ndef test({arguments}): assert heldout.pairs")
    done = project(here, SOUND)
    assert done.status == 2
    assert [message for message in mistakes.values() if message not in done.output] == []
    assert "Traceback" not in done.output


def test_annotations_may_name_what_only_a_type_checker_sees(here):
    own = """
import opclaims, pandas as pd
@opclaims.experiment
def sizes(subject: Unseen, grid, scale, times: Unseen = 1) -> Unseen:
    return pd.DataFrame({"depth": [subject.model.depth]}), {"depth": times * subject.model.depth}
def deep(figure: Unseen): return figure > 2
@claim('typed', domains=ANIMALS)
def test(sizes: Unseen) -> Unseen: assert deep(sizes.depth)
"""
    done = project(here, own)
    assert (done.status, done.verdicts) == (0, {("typed", "animals"): "holds"}), done.output


def test_a_claim_that_awaits_another_of_the_projects_files_is_named_as_not_run(here):
    (here / "metals.csv").touch()
    done = project(
        here, SOUND + "@claim('later', domains=RELATIONAL.only('metals'))\ndef test(swap): assert swap.pairs"
    )
    assert done.status == 0
    assert "not run: later, since no option gives its domain metals" in done.output


def test_a_mistake_in_a_claims_body_is_recorded_as_an_error_everywhere(here):
    mistakes = {
        "(heldout): assert heldout.contrst.low > 0": "no figure contrst",
        "(heldout): assert heldout.contrast": "contrast is a group of figures",
        "(heldout): assert heldout.contrast != 0": "contrast is a group of figures",
        "(heldout): return heldout.pairs > 99": "only an assert can refute a claim",
        "(animals): assert animals.heldoot.pairs": "no experiment 'heldoot'",
        "(heldoot): assert heldoot.pairs": "no fixture 'heldoot'",
    }
    claims = (f"@claim('c{at}', domains=ANIMALS)\ndef test_{at}{body}\n" for at, body in enumerate(mistakes))
    done = project(here, SOUND + "".join(claims))
    sound, *entries = done.results["claims"]
    assert (done.status, sound["verdict"], len(done.results["errors"])) == (1, "holds", len(mistakes))
    assert [
        (entry["verdict"], why in entry["reason"]) for entry, why in zip(entries, mistakes.values(), strict=True)
    ] == [("error", True)] * len(mistakes)
    assert "test_own.py, line 7: no figure contrst" in done.output
    assert "6 error" in opclaims(here, "report", "results", "--markdown").output


@pytest.mark.parametrize(
    "claim",
    [
        "def pairs(grid): return grid.heldout.pairs\n"
        "@claim('a', domains=ANIMALS)\ndef test(logic): assert pairs(logic)",
        "@pytest.fixture\ndef pairs(logic): return logic.heldout.pairs\n"
        "@claim('a', domains=ANIMALS)\ndef test(pairs): assert pairs",
    ],
    ids=["a helper", "a fixture"],
)
def test_a_table_that_is_read_out_of_sight_has_its_snapshot(here, claim):
    assert project(here, claim, "--snapshot-update").status == 0
    [path] = here.glob("snapshots/*/*/logic/heldout.json")
    stored = json.loads(path.read_text())
    stored["summary"]["steered"] += 1
    path.write_text(json.dumps(stored))
    done = project(here, claim)
    assert (done.status, "logic/heldout steered:" in done.output) == (1, True)


def test_a_refutation_is_recorded_for_its_criterion_only(here):
    claim = (
        "LEAST = 99\n@claim('a', domains=ANIMALS)\ndef test(heldout):\n    'Many.'\n    assert heldout.pairs > LEAST\n"
    )
    project(here, claim, "--snapshot-update")
    assert project(here, claim.replace("Many.", "Lots.").replace("LEAST\n", "LEAST  # a remark\n")).status == 0
    for edited in (claim.replace("pairs", "steered"), claim.replace("99", "98")):
        done = project(here, edited)
        assert (done.status, "records a refutation under another criterion" in done.output) == (1, True)
    assert "newly recorded as refuted: a" in project(here, edited, "--snapshot-update").output
    assert project(here, edited).status == 0


def test_an_update_deletes_none_of_the_projects_own_snapshots(here):
    claims = SOUND + "def test_greeting(snapshot): assert snapshot == 'hello'\n"
    project(here, claims, "--co")
    assert opclaims(here, "--snapshot-update", program="pytest").status == 0
    (here / "__snapshots__" / "test_gone.ambr").write_text(
        (own := here / "__snapshots__" / "test_own.ambr").read_text()
    )
    for more in ([], ["-m", "claims"], ["-n", "2"]):
        assert project(here, claims, "--snapshot-update", *more).status == 0
        assert "hello" in own.read_text()
        assert len(list(own.parent.iterdir())) == 2


def test_a_path_outside_the_project_may_follow_its_option(here, tmp_path_factory):
    outside = shutil.move(here / "model", tmp_path_factory.mktemp("elsewhere"))
    (here / "pytest.ini").write_text("[pytest]\npython_files = claims_*.py")
    (here / "conftest.py").write_text('pytest_plugins = ["pytest_opclaims"]')
    (here / "claims_own.py").write_text(START + SOUND)
    done = opclaims(here, "-m", "claims", "--model", outside, program="pytest")
    assert (done.status, done.verdicts) == (0, {("sound", "animals"): "holds"}), done.output
    assert done.output.count("test session starts") == 1


def test_workers_do_not_start_the_run_again_once_its_results_folder_exists(here):
    assert project(here, SOUND, "-m", "claims", "-n", "1", "--results", "new").status == 0
    assert len(list((here / "new").iterdir())) == 1


def test_a_project_that_does_not_turn_the_plugin_on_keeps_its_own_options(tmp_path):
    (tmp_path / "conftest.py").write_text(
        "def pytest_addoption(parser): parser.addoption('--model', action='store_true')"
    )
    (tmp_path / "test_flag.py").write_text("def test(pytestconfig): assert pytestconfig.option.model is True")
    assert opclaims(tmp_path, "--model", "test_flag.py", program="pytest").status == 0
    assert "--domain" not in opclaims(tmp_path, "--help", program="pytest").output
