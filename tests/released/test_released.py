"""What the docs of version 0.1 show still runs, and what that version wrote still opens. `run` is one of its runs."""

import json
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from command import opclaims
from opclaims.figures import leaves
from opclaims.folders import SNAPSHOTS
from opclaims.records.files import read_record
from opclaims.records.results_file import read_results
from opclaims.stimuli.domains import grid_domain
from opclaims.stimuli.nli_files import read_prompt

HERE = Path(__file__).parent
EVERY_NAME = """
from pytest_opclaims import NLI, RELATIONAL, Domains, all_exceed, claim, exceeds, require

@claim("a", domains=Domains("logic"), control_of="b", uses_weights=False, not_about=("Qwen/Qwen3-8B",))
def test_a(heldout, countries, animals, arithmetic, logic, add_n):
    require(countries.swap.contrast.low < 1000, "never")
    assert all_exceed([1000], [heldout.contrast]) and exceeds(1000, logic.heldout.contrast)

@claim("b", domains=RELATIONAL.having("frames"), across=("Qwen/Qwen3-1.7B",))
def test_b(heldout):
    assert heldout["Qwen/Qwen3-1.7B"].pairs

@claim("c", domains=NLI, about=("Qwen/Qwen3-1.7B",))
def test_c(lengths):
    assert lengths.largest_shift >= 0
"""


@pytest.fixture
def project(here):
    for name, text in tomllib.loads((HERE / "programs.toml").read_text()).items():
        (here / name).write_text(text)
    return here


@pytest.mark.hub
@pytest.mark.long
def test_its_example_and_scripts_run(project):
    done = opclaims(project, "--domain=elements.csv", "--snapshot-update", program="pytest")
    assert (done.status, list(done.verdicts)) == (0, [("my-swap-beats-noise", "elements")]), done.output
    script, engine = (
        subprocess.run([sys.executable, name], cwd=project, capture_output=True, text=True, check=True).stdout
        for name in ("script.py", "engine.py")
    )
    assert ("'low'" in script, "gold" in script) == (True, True)
    assert engine.strip() == "[' the city of', ' Tokyo, Japan']"


def test_its_data_files_are_read(project):
    tidy, wide, grid = (grid_domain(str(project / name)).stimuli for name in ("tidy.csv", "wide.csv", "grid.toml"))
    assert tidy == wide
    assert grid.reworded().prompt("Peru", "language") == "The tongue spoken in Peru is"
    assert read_prompt(project / "prompt.toml").chat


def test_every_name_that_it_gives_for_claims_works(project):
    (project / "test_elements.py").write_text(EVERY_NAME)
    done = opclaims(project, "--model=model", "--as=Qwen/Qwen3-1.7B", "--scale=quick", program="pytest")
    assert (done.status, {id for id, _ in done.verdicts}, set(done.verdicts.values())) == (0, {*"abc"}, {"holds"})


def test_its_commands_run(here):
    commands = """
        run -m headline --model=./model --snapshot-update
        run -m headline --model=./model
        diff snapshots results
        run -m claims -k op-swap-flips --model=./model --baseline model --gate drift
        measure swap --domain countries --out rows.csv --model model
        check --domain animals --model model
        report results
        list
    """
    for command in commands.strip().splitlines():
        done = opclaims(here, *shlex.split(command))
        assert done.status == 0, done.output


def test_its_run_is_reported_and_compared(tmp_path):
    assert opclaims(tmp_path, "report", HERE / "run", "--out=report.html").status == 0
    assert "(recorded); control refuted" in (tmp_path / "report.html").read_text()
    done = opclaims(tmp_path, "diff", HERE / "run", SNAPSHOTS)
    assert (done.status, "What changed" in done.output) == (0, False)


@pytest.mark.hub
def test_its_snapshots_are_a_baseline_whose_refutations_count(tmp_path):
    shutil.copytree(HERE / "run", tmp_path / "old")
    chosen = ["-k", "op-swap-flips or op-swap-needs-prompt", "--domain=animals", "--device=cpu", "--snapshot-root=old"]
    for gate in ("claims", "drift"):
        done = opclaims(tmp_path, "run", *chosen, f"--gate={gate}", "-v")
        assert (done.status, "refuted (recorded)" in done.output, "2 new, 1 matches" in done.output) == (0, True, True)
    done = opclaims(tmp_path, "run", *chosen, "--gate=regressions")
    assert (done.status, "record it again" in done.output) == (1, True)


def test_its_files_open_whole():
    """Nothing that format 1 held is lost or changed by the migration."""
    for path in (HERE / "run").rglob("*.json"):
        opened = read_results(path.parent) if path.name == "results.json" else read_record(path)
        assert dict(leaves(json.loads(path.read_text()))).items() <= dict(leaves(opened)).items()
