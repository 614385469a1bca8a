"""A run records the NLI prompt that it chose, a comparison keeps its baseline's, and verdicts say how we depart."""

import json
import shutil

import pytest

from command import opclaims
from opclaims import Study
from opclaims.errors import DataError
from opclaims.stimuli.domains import nli_domain
from opclaims.twins import Twin

RUN = ("run", "-k", "nli-selective-late", "--model=model")


def prefer_zero_shot():
    """No tiny model can do NLI, so none would choose it."""
    from opclaims.results import study

    table = study.Study._table

    def rigged(self, subject, experiment, *rest):
        found = table(self, subject, experiment, *rest)
        if experiment.name == "prompt_choice":
            found.summary["chosen"] = "zero-shot"
        return found

    study.Study._table = rigged


def asked(folder):
    [path] = folder.rglob("stimuli.json")
    return json.loads(path.read_text()).get("prompt")


@pytest.mark.long
def test_the_choice_is_recorded_and_kept_for_as_long_as_the_baseline_is(here):
    first = opclaims(here, *RUN, "--snapshot-update", prepare=prefer_zero_shot)
    assert "nli: the zero-shot prompt, chosen on calibration pairs (six-shot " in first.output
    assert asked(first.run) == asked(here / "snapshots") == "zero-shot"

    shutil.copytree(here / "model", here / "copy")
    for model in (RUN, (*RUN[:-1], "--model=copy", "--baseline=model")):
        again = opclaims(here, *model, "--gate=drift")
        assert (again.status, asked(again.run)) == (0, "zero-shot"), again.output
        assert "nli: the zero-shot prompt, as in the baseline" in again.output

    assert asked(opclaims(here, *RUN, "--seed=1", "--snapshot-update").run) == "zero-shot"
    shutil.rmtree(here / "snapshots")
    anew = opclaims(here, *RUN, "--snapshot-update")
    assert asked(here / "snapshots") == "six-shot"
    assert "with the zero-shot prompt, and with six-shot" in opclaims(here, "diff", first.run, anew.run).output


@pytest.mark.long
def test_a_baseline_that_names_no_prompt_was_asked_with_the_first(here):
    opclaims(here, *RUN, "--snapshot-update")
    [path] = (here / "snapshots").rglob("stimuli.json")
    path.write_text(json.dumps({name: at for name, at in json.loads(path.read_text()).items() if name != "prompt"}))
    again = opclaims(here, *RUN, "--gate=drift", prepare=prefer_zero_shot)
    assert (again.status, asked(again.run)) == (0, "six-shot"), again.output


@pytest.mark.long
def test_the_option_overrides_the_choice_with_a_name_or_a_file(here):
    (here / "mine.txt").write_text("{premise} So: {hypothesis} Answer:")
    for given, domain in (("six-shot", "nli+six-shot"), ("mine.txt", "nli+mine")):
        done = opclaims(here, *RUN, f"--nli-prompt={given}", prepare=prefer_zero_shot)
        assert ({at for _, at in done.verdicts}, asked(done.run)) == ({domain}, None), done.output
    with pytest.raises(DataError, match=r"few: no such file, and not a shipped prompt \(six-shot, chat, zero-shot\)"):
        nli_domain(prompt=here / "few")


def test_a_twin_is_asked_as_its_model_is(here):
    study = Study(here / "model")
    twin = study.twin(Twin.UNTRAINED)
    study.baseline_prompt = lambda domain: "zero-shot"
    tables = [each.table("lengths", "nli") for each in (twin, study)]
    assert [table.provenance["prompt"] for table in tables] == ["zero-shot"] * 2


def test_a_verdict_says_where_it_departs_from_the_papers_equations(here):
    done = opclaims(here, *RUN)
    [departure, *_] = done.results["claims"][0]["departures"]
    assert "equation 4 squares them" in departure
    for id in ("nli-selective-late", "distinct-subspaces"):
        assert f"unlike the paper: {departure}" in " ".join(opclaims(here, "explain", id).output.split())
