"""Exit 0 means that everything asked for was measured and compared, and the output says what was not."""

import json
import re
import shutil
import subprocess
import sys

import pytest
import transformers

import tiny
from command import opclaims
from faults import a_driver_too_old
from opclaims.folders import DATA, SNAPSHOTS

SWAP = ["run", "--model=model", "--domain=countries", "-k", "op-swap-flips or op-swap-needs-prompt"]


@pytest.fixture(scope="module")
def original(tmp_path_factory, saved_model):
    folder = tmp_path_factory.mktemp("gates")
    shutil.copytree(saved_model, folder / "model")
    assert opclaims(folder, *SWAP, "--snapshot-update").status == 0
    return folder


@pytest.fixture
def recorded(original, tmp_path):
    return shutil.copytree(original, tmp_path / "project")


def test_unused_tokens_are_named_and_fail_nothing(recorded):
    words = transformers.AutoTokenizer.from_pretrained(recorded / "model")
    words.add_tokens(["<one>", "<two>", "<three>"])
    words.save_pretrained(recorded / "model")
    done = opclaims(recorded, *SWAP)
    assert done.status == 0
    assert "On countries; recorded" in done.text
    assert "changed since the baseline: tokens added: '<one>', '<three>', '<two>'; tokenizer" in done.text


def test_the_controls_are_compared_under_the_drift_gate(recorded):
    controls = [*SWAP[:-1], "op-swap-needs-prompt or op-operand-adds", "-m", "controls", "--gate=drift"]
    assert opclaims(recorded, *controls, "--snapshot-update").status == 0
    assert opclaims(recorded, *controls).status == 0
    assert opclaims(recorded, *controls, "--snapshot-root=empty").status == 1
    tiny.save(recorded / "model", seed=1, depth=6)
    assert opclaims(recorded, *controls).status == 1


def test_a_comparison_that_was_asked_for_and_not_made_fails(recorded):
    done = opclaims(recorded, *SWAP, "-m", "claims and not snapshots", "--gate=drift")
    assert (done.status, "the selection leaves out those of verdicts on model" in done.output) == (1, True)
    done = opclaims(
        recorded, "run", "--model=model", "--baseline=model", "-k", "op-operator-dominant", "--domain=countries"
    )
    assert (done.status, "nothing of model was compared with model" in done.output) == (1, True)


def test_diff_fails_when_the_new_run_lost_a_model(recorded):
    shutil.copytree(recorded / "model", recorded / "other")
    both, one = opclaims(recorded, *SWAP, "--model=other"), opclaims(recorded, *SWAP)
    assert opclaims(recorded, "diff", one.run, one.run).status == 0
    done = opclaims(recorded, "diff", both.run, one.run)
    assert (done.status, "other-" in done.output, "No drift" in done.output) == (2, True, False)
    (recorded / "other" / "model.safetensors").unlink()
    broken = opclaims(recorded, *SWAP, "--model=other")
    assert opclaims(recorded, "diff", "snapshots", broken.run).status == 2


def test_a_verdict_says_that_controls_were_left_out(recorded):
    done = opclaims(recorded, "run", "--model=model", "--domain=countries", "-k", "op-swap-flips")
    assert "recorded; 2 controls left out" in done.text
    assert re.search(r"; control \w+; 1 control left out", opclaims(recorded, *SWAP, "-v").text)


def test_the_counts_agree(recorded):
    done = opclaims(recorded, *SWAP)
    assert ("snapshots: 3 matches" in done.output, "3 snapshots passed" in done.output) == (True, True)
    listed = opclaims(recorded, "run", "--model=model", "-m", "headline", "--co", "-q").output
    assert re.search(r"(\d+)/\d+ tests collected", listed)[1] == str(listed.count("::"))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: bytes(len(text)), "it is not text"),
        (lambda text: json.dumps(json.loads(text) | {"provenance": None}).encode(), "is damaged: provenance"),
        (lambda text: re.sub(r'"random": [-.\d]+', '"random": NaN', text).encode(), "random is not a finite number"),
    ],
    ids=["zeros", "null", "NaN"],
)
def test_damage_is_named_and_an_update_mends_it(recorded, damage, message):
    [path] = recorded.glob("snapshots/*/*/*/swap.json")
    path.write_bytes(damage(before := path.read_text()))
    done = opclaims(recorded, *SWAP)
    assert (done.status, message in done.text, "Traceback" in done.output) == (1, True, False)
    assert opclaims(recorded, *SWAP, "--snapshot-update").status == 0
    assert path.read_text() == before


def test_a_snapshot_with_a_byte_order_mark_matches(recorded):
    for path in recorded.glob("snapshots/**/*.json"):
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert opclaims(recorded, *SWAP).status == 0


def test_a_folder_that_cannot_be_written_is_named(recorded):
    done = opclaims(recorded, *SWAP, "--snapshot-update", "--snapshot-root=model/config.json")
    assert (done.status, "error: model: cannot write" in done.output, "Traceback" in done.output) == (1, True, False)


def test_the_last_failures_can_be_run_again(here):
    assert opclaims(here, *SWAP).status == 1
    assert set(opclaims(here, *SWAP[:3], "--lf").verdicts) == {("op-swap-flips", "countries")}


def test_diff_ends_quietly_when_its_reader_does():
    one, other = sorted(SNAPSHOTS.glob("*/float32-quick"))[:2]
    command = [sys.executable, "-m", "opclaims", "diff", "--all", one, other]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_files_name_decides_nothing(here):
    def claims(name):
        shutil.copy(DATA / "grids" / "countries.toml", here / name)
        return re.findall(
            r"::\w+\[([\w-]+?)-model", opclaims(here, "run", "--model=model", f"--domain={name}", "--co", "-q").output
        )

    assert claims("animals.toml") == claims("countries.toml") == claims("mine.toml") != []


def test_preconditions_are_on_the_pairs_that_are_measured(here):
    """Two operations share their commonest label by one pair in the file, and in its sample they do not."""
    records = [json.loads(line) for path in sorted((DATA / "nli" / "pairs").iterdir())[:3] for line in path.open()]
    labels = ["neutral"] * 300 + ["contradiction"] * 300 + ["contradiction"] * 151 + ["entailment"] * 149
    lines = (
        json.dumps(record | {"modified_label": label})
        for record, label in zip(records, labels[:600] + labels[:599:-1], strict=True)
    )
    (here / "pairs.jsonl").write_text("\n".join(lines))
    run = ["run", "--model=model", "--nli-data=pairs.jsonl", "-k", "nli-within-label-rho or nli-lengths"]
    assert "nli-within-label-rho" in opclaims(here, *run, "--scale=paper", "--co").output
    done = opclaims(here, *run)
    assert ("nli-within-label-rho", "pairs") not in done.verdicts
    assert "pairs: 180 of 900 pairs are measured" in done.output


def test_a_model_whose_components_do_not_add_up_gets_the_other_claims(tmp_path):
    words = tiny.tokenizer()
    module = tiny.module("gemma4_unified_text", vocabulary=len(words), head_dim=8)
    module.model.layers[2].layer_scalar.fill_(0.8)
    for part in (module, words):
        part.save_pretrained(tmp_path / "model")
    done = opclaims(tmp_path, "run", "--model=model", "-k", "nli-selective-late or op-swap-flips", "--snapshot-update")
    assert (done.status, done.verdicts["nli-selective-late", "nli"]) == (0, "inconclusive"), done.output
    assert "cannot be told apart" in done.text
    assert next(at for at in done.results["claims"] if at["id"] == "op-swap-flips")["support"] is not None


def test_a_gpu_that_torch_cannot_use_is_named(recorded):
    done = opclaims(recorded, *SWAP, prepare=a_driver_too_old)
    assert done.status == 0
    assert re.search("running on the cpu, since the GPU cannot be used: .*too old.*CUDA 13.0", done.output)
    assert "quick scale, float32 on cpu" in done.output
    for command in (SWAP, ["check", "--model=model"]):
        done = opclaims(recorded, *command, "--device=cuda", prepare=a_driver_too_old)
        assert (done.status, "Traceback" in done.output) == (1, False)
        assert re.search("the device 'cuda' cannot be used: .*too old", done.output)
