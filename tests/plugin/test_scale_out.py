"""Tiny models stand in for the papers' six, so that every claim runs: serially, on workers and through gateways."""

import shlex
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import execnet
import pytest
import torch
import yaml
from transformers import AutoTokenizer

import tiny
from command import opclaims
from faults import a_disk_nearly_full
from opclaims import Study
from opclaims.catalog.experiments import resolved
from opclaims.catalog.papers import Job
from opclaims.cli.listing import known_claims
from opclaims.engine import devices
from opclaims.papers.nli.paper import PAPER as NLI_PAPER
from opclaims.papers.nli.terms import GEMMA3, PHI3, QWEN2
from opclaims.papers.operators.paper import PAPER as OPERATORS
from opclaims.papers.operators.terms import GEMMA2, QWEN3_LARGE, QWEN3_SMALL
from opclaims.records.verdicts import controls_of, verdict_phrase
from opclaims.stimuli.domains import grid_domain, nli_domain
from pretend_gpu import PretendGpu
from stand_ins import NLI, able_at_nli, few_pairs

pytestmark = pytest.mark.long

ROOT = Path(__file__).parents[2]
STAND_INS = {
    QWEN3_SMALL: "qwen3",
    QWEN3_LARGE: "qwen3",
    GEMMA2: "gemma2",
    PHI3: "phi3",
    QWEN2: "qwen2",
    GEMMA3: "gemma3",
}
MODELS = [option for at, name in enumerate(STAND_INS) for option in (f"--model=model{at}", f"--as={name}")]
COUNT_LOADS = """
from opclaims.engine import load
own, log = load.load_module, open({!r}, "a", buffering=1)
load.load_module = lambda folder, *rest: print(folder.name, file=log) or own(folder, *rest)
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand-ins")
    task = few_pairs(folder)
    for index, architecture in enumerate(STAND_INS.values()):
        able_at_nli(architecture, index, task, folder / f"model{index}")
    return folder


@pytest.fixture(scope="module")
def on_workers(project):
    arguments = [
        "--model=paper",
        *MODELS,
        *NLI,
        "--domain=countries",
        "--scale=quick",
        "-k",
        "nli- or op-gemma",
        "--snapshot-update",
    ]
    return arguments, opclaims(project, "run", *arguments, "-n", "2")


def by_place(done):
    return {
        (entry["id"], entry["model"], entry["domain"]): (entry["verdict"], entry["measured"])
        for entry in done.results["claims"]
    }


def test_every_nli_claim_is_judged_and_steering_is_measured(on_workers):
    _, done = on_workers
    assert done.status == 0, done.output[-3000:]
    judged = {entry["statement"] for entry in done.results["claims"]}
    assert {claim.statement for claim in known_claims() if claim.id.startswith("nli-") or claim.across} <= judged
    assert not [entry for entry in done.results["claims"] if "NLI" in entry["reason"] or entry["verdict"] == "error"]


def test_a_serial_run_agrees_with_the_workers_and_finds_every_snapshot(project, on_workers):
    arguments, parallel = on_workers
    serial = opclaims(project, "run", *arguments[:-1], "--gate=drift")
    assert serial.status == 0
    assert by_place(serial) == by_place(parallel)
    assert [entry["state"] for entry in serial.results["snapshots"]] == ["matches"] * len(parallel.results["snapshots"])
    assert len(parallel.results["snapshots"]) > 200
    measured = opclaims(project, "run", *arguments[:-1], "--no-cache", "-k", "op-gemma or nli-geometry-not-control")
    assert not any(entry["cached"] for entry in measured.results["experiments"])
    assert len(measured.verdicts) == 2
    assert by_place(measured).items() <= by_place(parallel).items()


def test_the_gpu_workflows_command_runs_on_a_cpu_and_tests_published_figures(project):
    steps = yaml.safe_load((ROOT / ".github/workflows/gpu.yml").read_text())["jobs"]["claims"]["steps"]
    command = shlex.split(next(step["run"] for step in steps if step.get("id") == "claims"))
    assert command[:2] == [".venv/bin/opclaims", "run"]
    chosen = [*MODELS, "--device=cpu", "-k", "op-swap-flips or op-gemma-strongest"]
    recording = opclaims(project, *command[1:], *chosen, "--snapshot-update")
    done = opclaims(project, *command[1:], *chosen)
    assert (recording.status, done.status) == (0, 0)
    assert {entry["model"] for entry in done.results["figures"]} == {"model0", "model1", "model2"}
    assert ("op-gemma-strongest", "countries") in done.verdicts
    missed = opclaims(project, "run", "--model=paper", *chosen, "-m", "published")
    assert missed.status == 1  # recording never turns a missed figure into a pass
    assert "swap.contrast.mean (section 4.1): measured" in missed.output


def test_every_experiment_runs_on_a_pretend_gpu_and_the_cache_holds_no_more_than_was_said(
    project, tmp_path, monkeypatch
):
    monkeypatch.setenv("OPCLAIMS_CACHE", str(tmp_path))
    countries, pairs = grid_domain("countries"), nli_domain(project / "pairs.jsonl", project / "prompt.toml")
    few = countries.stimuli.model_copy(update={"answers": dict(list(countries.stimuli.answers.items())[:4])})
    said, study = 0, Study(project / "model2")
    with PretendGpu():
        for paper, domain in zip((OPERATORS, NLI_PAPER), (replace(countries, stimuli=few), pairs), strict=True):
            tables = {each.name: study.table(each, domain) for each in paper.experiments}
            assert {table.provenance["device"] for table in tables.values()} == {"a pretend GPU"}
            assert not [name for name, table in tables.items() if table.rows.empty]
            said += resolved(paper.storage)(Job(5, tiny.WIDTH, study.scale, [domain], ["jlens"]))
    assert said / 4 < sum(path.stat().st_size for path in tmp_path.glob("*.safetensors")) < said


def test_too_little_disk_for_the_cache_is_said_before_any_measuring(here):
    done = opclaims(here, "run", "--model=model", "-k", "op-swap-flips", prepare=a_disk_nearly_full)
    assert 0 < done.output.find("GB in the cache, and") < done.output.find("test_swaps.py")


def test_workers_share_one_models_experiments_and_each_loads_it_once(project, tmp_path, monkeypatch):
    arguments = [f"--model={project / 'model3'}", *(at.replace("=", f"={project}/") for at in NLI), "--domain=animals"]
    arguments += ["-k", "nli-selective or distinct-subspaces or op-animals-swap"]
    (tmp_path / "count_loads.py").write_text(COUNT_LOADS.format(str(tmp_path / "loads")))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.syspath_prepend(tmp_path)
    shared = opclaims(tmp_path, "run", *arguments, "-p", "count_loads", "--snapshot-update", "-n", "2")
    assert shared.status == 0, shared.output[-3000:]
    assert (tmp_path / "loads").read_text().split() == ["model3"] * 2
    assert shared.output.count("NLI accuracy on") == 1

    alone = opclaims(tmp_path, "run", *arguments, "--gate=drift", "--no-cache")
    assert alone.status == 0, alone.output[-3000:]
    assert alone.verdicts == shared.verdicts
    assert [entry["state"] for entry in alone.results["snapshots"]] == ["matches"] * len(shared.results["snapshots"])


def test_the_operator_papers_grids_run_with_qwens_tokenizer(tmp_path, shared):
    tiny.save(tmp_path / "model", "qwen3", words=AutoTokenizer.from_pretrained(shared("tokenizers/qwen3")))
    chosen = "op-swap-flips or op-arithmetic or op-logic or add-n"
    done = opclaims(tmp_path, "run", "--model=model", "-k", chosen, "--snapshot-update")
    assert done.status == 0, done.output[-3000:]
    assert {domain for _, domain in done.verdicts} >= {"countries", "arithmetic", "logic", "add-n"}


def test_the_whole_operator_paper_runs(tmp_path):
    tiny.save(tmp_path / "model", "gemma2")
    done = opclaims(tmp_path, "run", "--model=model", "-k", "op-", "--snapshot-update")
    assert done.status == 0, done.output[-3000:]
    expected = {claim.id for claim in known_claims() if claim.id.startswith("op-") and not (claim.across or claim.slow)}
    assert {id for id, _ in done.verdicts} == expected


def test_gateways_on_loopback_share_a_folder_and_load_each_model_once(project, tmp_path):
    with socket.socket() as one, socket.socket() as other:
        ports = [(free.bind(("127.0.0.1", 0)), free.getsockname()[1])[1] for free in (one, other)]
    (project / "claims").mkdir()  # as in a clone; xdist would take a bare `claims` among the arguments for its path
    (tmp_path / "count_loads.py").write_text(COUNT_LOADS.format(str(tmp_path / "loads")))
    environment = {
        "OPCLAIMS_CACHE": str(tmp_path / "cache"),
        "PYTHONPATH": str(tmp_path),
        "PYTEST_PLUGINS": "count_loads",
    }
    server = [sys.executable, "-u", str(Path(execnet.__file__).parent / "script" / "socketserver.py")]
    servers = [
        subprocess.Popen([*server, f"127.0.0.1:{port}"], cwd=project, env=environment, stdout=subprocess.PIPE)
        for port in ports
    ]
    try:
        for process in servers:
            assert any(b"Entering Accept loop" in line for line in process.stdout)
        gateways = [f"--tx=socket=127.0.0.1:{port}//chdir={project}" for port in ports]
        done = opclaims(project, "run", "--model=paper", *MODELS, "-k", "op-gemma-strongest", "--dist=load", *gateways)
    finally:
        for process in servers:
            process.kill()
            process.communicate()
    assert ("op-gemma-strongest", "countries") in done.verdicts, done.output
    assert sorted((tmp_path / "loads").read_text().split()) == ["model0", "model1", "model2"]


def test_workers_take_the_gpus_in_turn(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
    assert [devices.choose(None, None, worker) for worker in range(3)] == [
        (f"cuda:{at}", "bfloat16") for at in (0, 1, 0)
    ]
    assert devices.choose("cuda:0", None, 1)[0] == "cuda:0"


def test_a_claim_across_models_names_the_controls_of_each(on_workers):
    claims = on_workers[1].results["claims"]
    entry = next(entry for entry in claims if " + " in entry["model"] and entry["controls"])
    assert len({control["model"] for control in controls_of(entry, claims)}) == len(entry["model"].split(" + "))
    assert "; control " in verdict_phrase(entry, claims)
