"""Whole runs, as a user starts them."""

import http.server
import os
import subprocess
import sys
import threading
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
import torch

import tiny
from command import opclaims

ROOT = Path(__file__).parents[2]
SWAP = ["--model=model", "-k", "op-swap-flips", "--domain=countries"]


def test_a_random_model_does_not_get_the_headline_claims(here):
    done = opclaims(here, "run", "--model=model", "-m", "headline", "--junitxml=junit.xml", "-v")
    assert len({id for id, _ in done.verdicts}) == 7
    held = {id for (id, _), verdict in done.verdicts.items() if verdict == "holds" and id.startswith("op-")}
    assert held <= {"op-swap-needs-prompt"}  # A control that decides nothing: even a random model reads its prompt.
    assert (done.status, done.verdicts["op-swap-flips", "countries"]) == (1, "refuted")
    assert "must be equal to “ordered pairs” (20); missed" in done.text
    assert "swap.pairs 20 (paper 20)" in done.output
    assert "not run: the findings" in done.output
    assert "not one of the papers' models" in done.text
    assert "true \\ predicted" in done.output
    assert "record one with: opclaims run --model=model -m headline" in done.text
    assert done.results["finished"]
    assert any(
        "swap.flipped_pairs" in each.get("value") for each in ElementTree.parse(here / "junit.xml").iter("property")
    )
    assert "text" in pd.read_parquet(next(done.run.rglob("composition.parquet")))


def test_only_what_is_selected_is_measured_and_then_it_is_cached(here):
    (here / "conftest.py").write_text("raise SystemExit('a stranger')")
    (here / "pytest.ini").write_text("[pytest]\naddopts = --no-such-option")
    assert "1 experiment measured, 0 cached" in opclaims(here, "run", *SWAP).output
    assert "0 experiments measured, 1 cached" in opclaims(here, "run", *SWAP).output
    assert "1 experiment measured, 0 cached" in opclaims(here, "run", *SWAP, "--no-cache").output


def test_a_run_without_a_verdict_on_the_weights_fails(here):
    done = opclaims(here, "run", "--model=model", "-k", "nli-lengths and not operation")
    assert (done.status, set(done.verdicts.values())) == (1, {"described"})
    assert "no verdict that depends on its weights" in done.output


def test_a_model_that_returns_nan_is_an_error_and_the_others_results_are_kept(here):
    module = tiny.module("llama", vocabulary=len(tiny.tokenizer()))
    module.model.layers[2].mlp.up_proj.weight[0, 0] = torch.nan
    module.save_pretrained(tiny.save(here / "broken"))
    done = opclaims(here, "run", "--model=broken", *SWAP, "--snapshot-update")
    assert done.status == 1
    assert "error: broken: the model returns NaN or infinity at layer 2, in float32" in done.output
    assert [(entry["model"], entry["verdict"]) for entry in done.results["claims"]] == [
        ("broken", "error"),
        ("model", "refuted"),
    ]
    assert not list(here.glob("snapshots/broken*"))
    assert "Traceback" not in done.output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--domain=grid.csv"], "grid.csv: a grid has 2 to 2000 operands with two answers or more"),
        (["measure", "swap", "--domain=grid.csv", "--out=rows.csv"], "and this one has 1"),
        (["measure", "swap", "--domain=nations", "--out=rows.csv"], "not a shipped grid"),
        (["measure", "swap", "--out=rows.xlsx"], ".csv or .parquet"),
        (["measure", "swap", "--model=model", "--device=mps", "--out=rows.csv"], "no Apple GPU"),
        (["measure", "swap", "--model=./absent", "--out=rows.csv"], "neither a folder nor a hub id"),
        (["run", "--model=model", "--as=gpt2"], "the papers' models are"),
        (["run", "--baseline=nobody"], "no snapshots of that model"),
        (["report", "model"], "no results.json"),
    ],
)
def test_bad_input_gets_one_line(here, arguments, message):
    (here / "grid.csv").write_text("operand,operator,answer\na,x,1\na,y,2\nb,x,3\n")
    done = opclaims(here, *arguments)
    assert done.status != 0
    assert message in done.output
    assert len(done.output.strip().splitlines()) == 1


def test_a_quantised_checkpoint_whose_library_is_missing_says_so(here):
    config = here / "model" / "config.json"
    config.write_text(
        config.read_text().replace("{", '{"quantization_config": {"quant_method": "gptq", "bits": 4},', 1)
    )
    done = opclaims(here, "run", *SWAP)
    assert done.status == 1
    assert "error: model: cannot load the model: Loading a GPTQ quantized model requires" in done.text


@pytest.mark.parametrize(
    ("status", "code", "message"),
    [(401, "GatedRepo", "it is gated"), (404, "RepoNotFound", "no such model"), (None, "", "cannot be reached")],
)
@pytest.mark.long
def test_a_hub_that_refuses_or_is_down_gives_a_short_error(tmp_path, status, code, message):
    class Hub(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("X-Error-Code", code)
            self.end_headers()

        do_HEAD = do_GET

    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as hub:
        if status:
            threading.Thread(target=hub.serve_forever, daemon=True).start()
        else:
            hub.server_close()
        environment = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path), "NO_PROXY": "*"}
        command = [sys.executable, "-m", "opclaims", "run", "-q", "--model=some/model"]
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True)
        if status:
            hub.shutdown()
    assert done.returncode == 1
    assert message in done.stdout
    assert len(done.stdout.splitlines()) < 30


def test_measure_writes_the_rows(here):
    done = opclaims(here, "measure", "heldout", "--model=model", "--domain=logic", "--out=out/rows.csv")
    rows = pd.read_csv(here / "out" / "rows.csv")
    assert (done.status, len(rows)) == (0, 24)
    assert list(rows)[:6] == ["source", "target", "operand", "clean", "steered", "random"]


def test_check_says_what_the_guard_drops_and_what_a_run_costs(here):
    done = opclaims(here, "check", "--model=model", "--domain=logic")
    assert done.status == 0
    assert "24 dropped because the two answers start with the same token: 4,4 (False / False)" in done.output
    assert "memory: about" in done.output
    assert "time, with nothing cached: about" in done.output


def test_check_says_when_a_grid_is_too_small_and_names_an_experiment_left_without_cells(here):
    (here / "small.csv").write_text("country,language,demonym\nPeru,Spanish,Peruvian\nItaly,Italian,Italian\n")
    done = opclaims(here, "check", "--model=model", "--domain=small.csv")
    assert done.status == 1
    assert "Italy (Italian / Italian)\n    its claims will be inconclusive: the grid needs 3 operators" in done.output
    assert " on small: the guard drops every cell that this experiment tests" in done.output


def test_collection_and_help_load_neither_torch_nor_a_model():
    script = """
import sys, pytest
from opclaims.cli import main
assert pytest.main(["-m", "claims", "--collect-only", "-q"]) == pytest.main(["--help"]) == main(["list"]) == 0
assert not {"torch", "transformers"} & sys.modules.keys()
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("options", "kept", "left_out"), [([], "test_own", "op-swap"), (["--scale=quick"], "op-swap", "test_own")]
)
def test_plain_pytest_leaves_claims_out_and_any_option_selects_them(here, options, kept, left_out):
    (here / "conftest.py").write_text('pytest_plugins = ["pytest_opclaims"]')
    (here / "test_both.py").write_text(
        (ROOT / "claims/operators/test_swaps.py").read_text() + "\ndef test_own_swap(): pass"
    )
    done = opclaims(here, "--collect-only", "-q", "-k", "swap", *options, program="pytest")
    assert kept in done.output
    assert left_out not in done.output


@pytest.mark.long
def test_the_lens_claims_run_only_when_named(here):
    plain = opclaims(here, "run", "--model=model", "-k", "op-jlens or op-additive")
    assert "not run: the Jacobian-lens claims" in plain.output
    assert not any("jlens" in id for id, _ in plain.verdicts)
    named = opclaims(here, "run", "--model=model", "-m", "jlens", "--snapshot-update")
    assert named.status == 0, named.output
    assert (len(named.verdicts), len(named.results["experiments"])) == (7, 6)
