"""Recording, drift, and naming what moved."""

import json
import os
import shutil
import signal
from itertools import takewhile

import peft
import pytest
import torch
import transformers
from numpy.testing import assert_allclose

import oracle
import tiny
from command import opclaims, start
from faults import DieAtRename
from opclaims.engine.checkpoint import locate
from opclaims.engine.edits import Edit, Variant
from opclaims.engine.load import load_model
from opclaims.folders import DATA
from slips import FAULTS

SWAP = ["run", "-k", "op-swap-flips", "--domain=grid.toml"]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.json")}


@pytest.fixture(scope="module")
def original(tmp_path_factory, saved_model):
    folder = tmp_path_factory.mktemp("recorded")
    shutil.copytree(saved_model, folder / "model")
    shutil.copy(DATA / "grids" / "countries.toml", folder / "grid.toml")
    done = opclaims(folder, *SWAP, "--model=model", "--snapshot-update")
    assert done.status == 0
    assert "newly recorded as refuted: op-swap-flips on grid, model" in done.output
    return folder


@pytest.fixture
def recorded(original, tmp_path):
    """A project with a recorded baseline and a warm cache, moved to another place."""
    return shutil.copytree(original, tmp_path / "project")


def test_a_recorded_refutation_is_expected_unless_asked_otherwise(recorded):
    done = opclaims(recorded, *SWAP, "--model=model")
    assert done.status == 0
    assert "; recorded" in done.text
    assert "snapshots: 2 matches" in done.output
    assert opclaims(recorded, *SWAP, "--model=model", "--runxfail").status == 1


def test_the_drift_gate_fails_on_a_missing_baseline_and_not_on_a_refutation(recorded):
    shutil.copytree(recorded / "model", recorded / "copy")
    done = opclaims(recorded, *SWAP, "--model=copy", "--gate=drift")
    assert (done.status, "2 failed, " in done.output, "1 xfailed" in done.output) == (1, True, True)
    baseline = next((recorded / "snapshots").iterdir()).name
    done = opclaims(
        recorded, *SWAP, "--model=copy", "--gate=drift", f"--baseline={baseline}", "--chunk-size=37", "--no-cache"
    )
    assert (done.status, done.verdicts) == (0, {("op-swap-flips", "grid"): "refuted"})
    assert "changed since" not in done.output
    assert "read-only" in opclaims(recorded, *SWAP, "--model=copy", "--baseline=model", "--snapshot-update").output


def test_any_change_of_a_verdict_is_drift(recorded):
    [path] = recorded.glob("snapshots/*/*/*/verdicts/*.json")
    path.write_text(path.read_text().replace("refuted", "inconclusive"))
    done = opclaims(recorded, *SWAP, "--model=model", "--gate=drift")
    assert done.status == 1
    assert "op-swap-flips: inconclusive -> refuted" in done.output


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_fault_in_the_engine_fails_a_snapshot(recorded, fault):
    done = opclaims(recorded, *SWAP, "--model=model", "--no-cache", "-m", "snapshots", prepare=fault)
    assert done.status == 1
    assert "suspect the code" in done.output


def perturb_the_weights(folder):
    module = transformers.AutoModelForCausalLM.from_pretrained(folder / "model")
    module.model.layers[1].mlp.down_proj.weight.data = module.model.layers[1].mlp.down_proj.weight.data * 1.3
    times = (folder / "model/model.safetensors").stat()
    module.save_pretrained(folder / "model")
    os.utime(folder / "model/model.safetensors", ns=(times.st_atime_ns, times.st_mtime_ns))


def add_bos(folder):
    tiny.tokenizer(bos=True).save_pretrained(folder / "model")


def remove_a_merge(folder):
    words = json.loads((folder / "model/tokenizer.json").read_text())
    words["model"]["merges"] = [merge for merge in words["model"]["merges"] if "".join(merge) != "ĠItaly"]
    (folder / "model/tokenizer.json").write_text(json.dumps(words))


def use_another_dtype(folder):
    return ["--dtype=bfloat16", "--baseline=model"]


def edit_an_answer(folder):
    (folder / "grid.toml").write_text((folder / "grid.toml").read_text().replace("Rome", "Paris"))


def adapter(base, folder):
    torch.manual_seed(0)
    config = peft.LoraConfig(target_modules=["q_proj", "lm_head"], init_lora_weights=False, r=2)
    adapted = peft.get_peft_model(transformers.AutoModelForCausalLM.from_pretrained(base), config).eval()
    adapted.save_pretrained(folder, save_embedding_layers=False)
    return adapted


def add_an_adapter(folder):
    adapter(folder / "model", folder / "adapter")
    return ["--model=adapter", "--baseline=model"]


@pytest.mark.filterwarnings("ignore::UserWarning:peft")
@pytest.mark.parametrize(
    ("change", "causes"),
    [
        (perturb_the_weights, ["weights"]),
        (add_bos, ["60 of 60 stimuli tokenize differently", "tokenizer"]),
        (
            remove_a_merge,
            ["5 of 60 stimuli tokenize differently, as Italy / capital: 'he| capital| of| Italy|", "tokenizer"],
        ),
        (use_another_dtype, ["dtype: float32 -> bfloat16"]),
        (edit_an_answer, ["1 of 60 stimuli edited, added or removed: Italy / capital", "data"]),
        (add_an_adapter, ["adapter", "peft: none ->"]),
    ],
)
def test_a_change_is_measured_again_and_named_first(recorded, change, causes):
    options = change(recorded) or []
    done = opclaims(recorded, *SWAP, *(["--model=model"] if change is not add_an_adapter else []), *options)
    diff = opclaims(recorded, "diff", "snapshots", done.run)
    assert "1 experiment measured" in done.output
    title, *rest = diff.output.splitlines()
    named = list(takewhile(lambda line: line.startswith("- "), rest))
    assert title == "What changed:"
    assert len(named) == len(causes)
    assert all(cause in line and cause in done.output for cause, line in zip(causes, named, strict=True))
    if change is not use_another_dtype:
        assert (done.status, diff.status) == (1, 1)
        assert "Drift beyond numerical noise" in diff.output


@pytest.mark.filterwarnings("ignore::UserWarning:peft")
def test_an_adapter_on_a_tied_head_gives_pefts_own_logits(tmp_path):
    tiny.module("llama", tie_word_embeddings=True).save_pretrained(tmp_path / "base")
    plain, model = (
        adapter(tmp_path / "base", tmp_path / "adapter").get_base_model(),
        load_model(locate(str(tmp_path / "adapter"))),
    )
    variant, tokens = Variant((5, 6, 7), (Edit("add", [1], torch.ones(1, tiny.WIDTH).numpy()),)), [4, 9, 30]
    assert_allclose(model.read([variant], [tokens]).logits[0], oracle.logits(plain, variant)[-1, tokens], atol=1e-4)
    with torch.no_grad():
        assert_allclose(
            model.head.rows(torch.tensor(tokens).numpy()), plain.lm_head(torch.eye(tiny.WIDTH)).T[tokens], atol=1e-5
        )


def test_diff_flags_an_unfinished_run_and_refuses_what_it_cannot_compare(recorded):
    [results] = recorded.glob("results/*/results.json")
    results.write_text(results.read_text().replace('"finished": true', '"finished": false'))
    next(results.parent.rglob("op-swap-flips.json")).unlink()
    done = opclaims(recorded, "diff", "snapshots", "results", "--markdown")
    assert done.status == 2
    assert "- `the new run is unfinished" in done.output
    assert "tables and verdicts only in the old folder: 1" in done.output
    assert "No drift" not in done.output
    done = opclaims(recorded, "diff", "snapshots", "model")
    assert (done.status, "nothing can be compared" in done.output) == (2, True)


def test_an_update_leaves_another_model_of_the_same_name_alone(recorded):
    before = contents(recorded / "snapshots")
    tiny.save(recorded / "other" / "model", seed=1)
    assert opclaims(recorded, *SWAP, "--model=other/model", "--snapshot-update").status == 0
    after = contents(recorded / "snapshots")
    assert len(after) == 2 * len(before)
    assert before.items() <= after.items()


def test_a_damaged_snapshot_is_named_and_an_update_mends_it(recorded):
    before = contents(recorded / "snapshots")
    next(recorded.glob("snapshots/*/*/*/swap.json")).write_text("<<<<<<< ours")
    done = opclaims(recorded, *SWAP, "--model=model")
    assert (done.status, "swap.json, line 1: not valid JSON" in done.output) == (1, True)
    assert opclaims(recorded, *SWAP, "--model=model", "--snapshot-update").status == 0
    assert contents(recorded / "snapshots") == before


@pytest.mark.parametrize(("folder", "count"), [("/cache/", 2), ("/cache/", 3), ("/snapshots/", 2)])
def test_a_killed_run_resumes_to_the_same_result(recorded, folder, count):
    """To within rounding, since what it finds in the cache changes the batches of what is left."""
    before = contents(recorded / "snapshots")
    shutil.rmtree(recorded / "cache")
    (recorded / "snapshots").rename(recorded / "unbroken")
    killed = opclaims(recorded, *SWAP, "--model=model", "--snapshot-update", prepare=DieAtRename(folder, count))
    assert killed.status == -signal.SIGKILL
    assert contents(recorded / "snapshots").items() <= before.items()
    assert opclaims(recorded, *SWAP, "--model=model", "--snapshot-update").status == 0
    assert contents(recorded / "snapshots").keys() == before.keys()
    assert opclaims(recorded, "diff", "unbroken", "snapshots").status == 0


def test_two_runs_at_once_on_a_truncated_cache_measure_once_and_agree(recorded):
    for entry in (*recorded.glob("cache/*.parquet"), *recorded.glob("cache/*.safetensors")):
        entry.write_bytes(entry.read_bytes()[:-9])
    runs = [wait() for _, wait in [start(recorded, *SWAP, "--model=model") for _ in range(2)]]
    assert [done.status for done in runs] == [0, 0]
    assert runs[0].run != runs[1].run
    assert sorted(done.results["experiments"][0]["cached"] for done in runs) == [False, True]


def test_a_snapshot_that_no_test_reads_is_reported_and_kept(here):
    (here / "conftest.py").write_text('pytest_plugins = ["pytest_opclaims"]')
    claim = "from pytest_opclaims import *\n@claim('NAME', domains=RELATIONAL)\ndef test(heldout): assert heldout.pairs"
    for name in ("first", "renamed"):
        (here / "test_own.py").write_text(claim.replace("NAME", name))
        done = opclaims(here, "--model=model", "--snapshot-update", program="pytest")
    orphan, _ = done.results["orphans"]
    assert orphan.endswith("animals/verdicts/first.json")
    assert orphan in done.output
    assert (here / "snapshots" / orphan).exists()
