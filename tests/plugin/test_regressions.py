"""After a change, a run says what really moved, and fails only as its gate says."""

import gzip
import json
import re
import shutil

import pandas as pd
import pytest
import transformers

import tiny
from command import opclaims

# Its experiment measures one gain of the model, on twelve operands, so that a test sets the truth.
OWN = '''
import numpy as np, pandas as pd, opclaims
from opclaims.kinds import MARGIN
from pytest_opclaims import *

@opclaims.experiment
def gain(subject, grid, scale):
    true = float(subject.model.architecture.norm.weight[0])
    values = true + np.random.default_rng(int(1000 * true)).normal(0, 0.2, 12) + np.arange(12) / 12
    draws = opclaims.Resampler(subject.seed).mean(values, grid.operands)
    return pd.DataFrame({"value": values}), {"size": MARGIN("the <gain> of $x$", draws), "exact": true}

COUNTRIES = RELATIONAL.only("countries")

@claim("large", domains=COUNTRIES, strength="gain.size")
def test_large(gain):
    """The gain is over five."""
    assert gain.size > 5

@claim("small", domains=COUNTRIES)
def test_small(gain):
    """The gain is under one."""
    assert gain.size < 1

@finding("mine", domains=COUNTRIES, decided_by="large", caveats="small")
def test_mine():
    """There is a gain."""
'''


def set_gain(folder, gain, name="model"):
    module = transformers.AutoModelForCausalLM.from_pretrained(folder / "model")
    module.model.norm.weight.data[0] = gain
    for part in (module, tiny.tokenizer()):
        part.save_pretrained(folder / name)


def run(folder, *options, model="model"):
    return opclaims(folder, f"--model={model}", "-q", *options, program="pytest")


@pytest.fixture(scope="module")
def original(tmp_path_factory, saved_model):
    folder = tmp_path_factory.mktemp("regressions")
    shutil.copytree(saved_model, folder / "model")
    (folder / "conftest.py").write_text('pytest_plugins = ["pytest_opclaims"]')
    (folder / "test_own.py").write_text(OWN)
    set_gain(folder, 10)
    done = run(folder, "--snapshot-update")
    assert done.status == 0, done.output
    return folder


@pytest.fixture
def project(original, tmp_path):
    return shutil.copytree(original, tmp_path / "project")


def test_a_finding_is_a_test_with_its_caveat_and_can_be_explained(project):
    [finding] = json.loads(next(project.glob("results/*/results.json")).read_text())["findings"]
    assert (finding["outcome"], finding["decided_by"]) == ("replicates", ["large"])
    assert finding["caveats"] == ["small is refuted: The gain is under one."]
    explained = opclaims(project, "explain", "mine").output
    assert "large on countries: holds (support 100%)" in explained
    assert "the <gain> of $x$: 10." in explained
    done = opclaims(project, "explain", "swap-flips")
    assert (done.status, "did you mean" in done.output) == (2, True)


@pytest.mark.parametrize(("gain", "status"), [(9.2, 0), (14, 0), (7, 1)], ids=["a little worse", "better", "worse"])
def test_only_a_clear_fall_is_a_regression(project, gain, status):
    set_gain(project, gain)
    done = run(project, "--gate=regressions")
    [changes] = done.results["changes"]
    assert (done.status, len(changes["regressions"]), changes["lines"][0].endswith("weights.")) == (
        status,
        status,
        True,
    )
    assert len(changes["lines"]) == 2
    assert all(line in done.output for line in changes["lines"])


def test_findings_come_first_and_one_cause_fails_one_test(project):
    set_gain(project, 2)
    done = run(project, "--gate=drift")
    assert (done.status, "1 failed, " in done.output) == (1, True)
    lines = opclaims(project, "diff", "snapshots", "results").output.splitlines()
    assert lines == done.results["changes"][0]["lines"]
    assert lines[3:5] == [
        "- countries/findings/mine: replicates -> contradicted",
        "- countries/large: holds -> refuted",
    ]
    assert re.fullmatch(
        r"- countries/gain, the .*: 10\.\d -> 2\.\d+, -[78].* \[-8.*, -7.*\] \(a regression\)", lines[6]
    )
    assert lines[7:] == ["Drift beyond numerical noise in 4 of 5 figures and verdicts."]
    assert "<details>" in opclaims(project, "diff", "snapshots", "results", "--markdown").output
    assert "gain exact: 10 -> 2" in opclaims(project, "diff", "snapshots", "results", "--all").output


def test_a_move_within_the_items_noise_is_drift_and_not_real(project):
    set_gain(project, 10.03)
    done = run(project)
    assert (done.status, "No real move among 1 figure that claims read." in done.output) == (1, True)


def test_a_project_sets_its_own_tolerances(project):
    set_gain(project, 7)
    (project / "pytest.ini").write_text("[pytest]\nopclaims_tolerances =\n  Margin = 1 + 25%\n")
    assert run(project, "--gate=drift").status == 0
    (project / "pytest.ini").write_text("[pytest]\nopclaims_tolerances = regression = 40%\n")
    assert run(project, "--gate=regressions").status == 0
    assert run(project, "--gate=regressions", "--tolerance=regression=5%").status == 1
    done = run(project, "--tolerance=margins=1")
    assert (done.status, "names none of" in done.output, "Traceback" in done.output) == (4, True, False)


@pytest.mark.parametrize(
    "content",
    [None, b"<<<<<<<", *(gzip.compress(json.dumps({"size": [1] * count}).encode()) for count in (2, 399))],
    ids=["lost", "damaged", "short", "another recording's"],
)
def test_the_gate_does_not_pass_without_the_replicates_and_an_update_mends_them(project, content):
    [path] = project.glob("snapshots/*/*/*/gain.replicates.gz")
    before = path.read_bytes()
    path.write_bytes(content) if content else path.unlink()
    done = run(project, "--gate=regressions")
    assert (done.status, "Traceback" in done.output, "replicates" in done.output) == (1, False, True)
    assert run(project, "--snapshot-update").status == 0
    assert path.read_bytes() == before


def test_another_seed_has_its_own_folder_and_keeps_the_recorded_refutations(project):
    done = run(project, "--seed=3", "-vv")
    assert (done.status, "refuted (recorded)" in done.output) == (0, True)
    assert [path.name for path in done.run.glob("*/*")] == ["float32-quick-seed3"]
    assert "the seed is a whole number" in run(project, "--seed=-1").output


def test_models_are_set_side_by_side_in_the_order_given(project):
    runs = []
    for name, gain in {"=late": 12, "early": 2}.items():
        set_gain(project, gain, name)
        runs.append(run(project, model=name).run)
    [baseline] = (project / "snapshots").iterdir()
    outs = [f"--out=out.{kind}" for kind in ("csv", "html", "pdf")]
    done = opclaims(project, "compare", runs[1], baseline, runs[0], *outs)
    assert (done.status, "countries/findings/mine" in done.output) == (0, True), done.output
    assert max(map(len, done.output.splitlines())) <= 100
    rows = pd.read_csv(project / "out.csv")
    assert rows.model.tolist() == ["early", baseline.name, "'=late"]
    assert rows.change[1:].round().tolist() == [8, 10]
    assert ((rows.change_low < rows.change) & (rows.change < rows.change_high))[1:].all()
    page = (project / "out.html").read_text()
    assert ("&lt;gain&gt;" in page, "<gain>" in page) == (True, False)
    assert (project / "out.pdf").read_bytes().startswith(b"%PDF")
    assert opclaims(project, "compare", *runs, "--out=forest.svg").status == 0
    for wrong, message in (
        ([runs[0]], "two or more"),
        ([*runs, "--out=a.txt"], "written as"),
        (["model", *runs], "holds no"),
    ):
        done = opclaims(project, "compare", *wrong)
        assert (done.status, message in done.output) == (2, True)
