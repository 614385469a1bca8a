"""Experiments and papers from outside the project."""

import shutil
import site
import tomllib
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

from command import opclaims

EXAMPLE = Path(__file__).parents[2] / "docs" / "example-paper"
PLUGIN = 'pytest_plugins = ["pytest_opclaims"]\n'

EXPERIMENT = """
import pandas as pd
import opclaims
from shifts import shifted

@opclaims.experiment
def lengths_of(subject, grid, scale):
    prompts = subject.tokenizer.encode([grid.prompt(name, "capital") for name in grid.operands])
    logits = subject.model.read([opclaims.Variant(prompt) for prompt in prompts], [[5]] * len(prompts)).logits[:, 0]
    return pd.DataFrame({"logit": logits}), {"dose": shifted(logits.mean()), "count": len(prompts)}
"""
CLAIM = """
import mine
from pytest_opclaims import RELATIONAL, claim

@claim("mine", domains=RELATIONAL.only("countries"))
def test_mine(lengths_of, countries_lengths_of):
    assert lengths_of.count == countries_lengths_of.count == 12
"""


def test_an_experiment_in_a_users_file_is_a_fixture_cached_snapshotted_measured_and_reported(here):
    for name, text in {"conftest": PLUGIN, "mine": EXPERIMENT, "test_mine": CLAIM}.items():
        (here / f"{name}.py").write_text(text)
    (here / "shifts.py").write_text("def shifted(value):\n    return value\n")
    run = partial(opclaims, here, "--model=model", program="pytest")
    first, again = run("--snapshot-update"), run("--gate=drift")
    assert (first.status, first.verdicts) == (0, {("mine", "countries"): "holds"}), first.output
    assert (again.status, [entry["cached"] for entry in again.results["experiments"]]) == (0, [True])

    assert opclaims(here, "report", "results", "--out=report.html").status == 0
    assert "Lengths of on countries" in (here / "report.html").read_text()
    measured = opclaims(
        here, "measure", "lengths_of", "--load=mine.py", "--model=model", "--domain=countries", "--out=a.csv"
    )
    assert (measured.status, len(pd.read_csv(here / "a.csv"))) == (0, 12)
    assert "--load FILE" in opclaims(here, "measure", "lengths_of", "--out=a.csv").output

    (here / "shifts.py").write_text("def shifted(value):\n    return value + 0.02\n")
    edited = run()
    assert edited.status == 1
    assert "lengths_of dose:" in edited.output  # a shipped figure of that name would not be compared


@pytest.fixture
def installed(tmp_path):
    """Puts the example where Python finds it, as pip would."""
    packages = shutil.copytree(EXAMPLE / "induction", tmp_path / "packages" / "induction").parent
    points = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]
    (record := packages / "induction-1.0.dist-info").mkdir()
    (record / "METADATA").write_text("Name: induction\nVersion: 1.0\n")
    lines = [line for group, own in points.items() for line in [f"[{group}]", *map(" = ".join, own.items())]]
    (record / "entry_points.txt").write_text("\n".join(lines))
    return partial(site.addsitedir, str(packages))


@pytest.mark.hub
def test_the_example_paper_runs_on_the_default_model_and_is_reported(tmp_path, installed):
    done = opclaims(tmp_path, "run", "-k", "copy-", "--snapshot-update", prepare=installed)
    assert (done.status, len(done.verdicts)) == (0, 2), done.output
    assert done.verdicts["copy-second-time", "word-lists"] == "holds"
    assert {entry["paper"] for entry in done.results["claims"]} == {"induction"}
    assert opclaims(tmp_path, "report", "results", "--out=report.html", prepare=installed).status == 0
    page = (tmp_path / "report.html").read_text()
    assert "<h2>Copying a list</h2>" in page
    assert "<small>What each attention layer adds</small>" in page


def test_its_option_leaves_the_other_papers_out_and_every_command_knows_it(here, installed):
    (here / "own.txt").write_text("Rome Paris Tokyo\nLima Cairo Rome\n")
    run = partial(opclaims, here, prepare=installed)
    assert {domain for _, domain in run("run", "--model=model", "--words", "own.txt").verdicts} == {"own"}
    assert "own: 2 claims, 1 experiment" in run("check", "--model=model", "--words=own.txt").output
    assert run("measure", "copying", "--model=model", "--out=rows.csv").status == 0
    assert "copy-one-layer" in run("list").output
    assert opclaims(here, "report", "results").status == 0  # where the paper is not installed


def test_a_paper_may_be_registered_in_a_conftest(here):
    shutil.copytree(EXAMPLE / "induction", here / "induction")
    (here / "conftest.py").write_text(f"import opclaims, induction\nopclaims.register(induction.PAPER)\n{PLUGIN}")
    done = opclaims(here, "--model=model", "--words=induction/words.txt", "--snapshot-update", program="pytest")
    assert (done.status, len(done.verdicts)) == (0, 2), done.output
