"""Where a model comes from, and where it is put."""

import gc
import shutil
from unittest import mock

import peft
import pytest
import transformers
from huggingface_hub import errors
from numpy.testing import assert_allclose

import tiny
from command import opclaims
from opclaims import Study
from opclaims.engine import devices, hub
from opclaims.engine.attribution import Unembedding
from opclaims.engine.checkpoint import locate
from opclaims.engine.edits import Variant
from opclaims.engine.jacobian import jacobians
from opclaims.errors import ModelError, OpclaimsError
from opclaims.results.checkpoints import gathered
from opclaims.results.models import choose_models
from opclaims.twins import Twin

ON_DISK = {
    "model.embed_tokens": "disk",
    **{f"model.layers.{layer}": "cpu" if layer % 2 else "disk" for layer in range(6)},
    "model.rotary_emb": "cpu",
    "model.norm": "disk",
    "lm_head": "disk",
}


def readings(study):
    model = study.subject.model
    [states] = model.capture([Variant((5, 6, 7))], [2], ["mlp"])
    rows = study.table("heldout", "animals").rows
    lens = Unembedding(model, [3, 4]).lens(states)
    return rows[["clean", "steered", "random"]], lens, jacobians(model, tuple(range(20)), [1])


@pytest.mark.parametrize(
    "how", [{"device_map": ON_DISK}, {"max_memory": "cpu=600KB"}, {"engine": "plain"}], ids=["map", "auto", "plain"]
)
def test_a_model_split_between_memory_and_disk_gives_the_same_figures(saved_model, how):
    study = Study(saved_model, **how)
    for ours, usual in zip(readings(study), readings(Study(saved_model)), strict=True):
        assert_allclose(ours, usual, atol=2e-4)
    assert study.source.executor.startswith("plain, since")
    assert "engine" in how or "disk" in study.subject.model.architecture.module.hf_device_map.values()
    twins = (each.twin(Twin.UNTRAINED).table("geometry", "animals") for each in (study, Study(saved_model)))
    assert_allclose(*(twin.summary["query"]["operator"] for twin in twins), atol=1e-4)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_adapter_on_weights_on_disk_is_refused_and_nothing_is_left_there(here, monkeypatch):
    monkeypatch.setenv("OPCLAIMS_CACHE", str(here / "cache"))
    base = transformers.AutoModelForCausalLM.from_pretrained(here / "model")
    lora = peft.LoraConfig(target_modules=["q_proj", "v_proj"], init_lora_weights=False)
    peft.get_peft_model(base, lora).save_pretrained(here / "adapter")
    with pytest.raises(ModelError, match="cannot go on weights that are offloaded to disk"):
        Study(here / "adapter", device_map=ON_DISK).table("heldout", "animals")
    gc.collect()
    assert not list(here.glob("cache/weights-*"))


def test_offloaded_weights_that_change_during_a_run_are_refused(here):
    model = Study(here / "model", device_map=ON_DISK).subject.model
    tiny.save(here / "model", seed=1, depth=6)
    with pytest.raises(ModelError, match="changed after this run first read them"):
        model.read([Variant((5, 6))], [[0]])


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"device_map": "everywhere"}, "no JSON file, nor one of auto"),
        ({"max_memory": "20GB"}, "as in 0=20GB"),
        ({"device_map": "auto", "device": "cpu"}, "not both"),
        ({"engine": "fast"}, "tree or plain"),
    ],
)
def test_a_bad_place_is_refused(saved_model, how, message):
    with pytest.raises(OpclaimsError, match=message):
        Study(saved_model, **how)


def test_an_apple_gpu_is_used_only_where_it_is_named_and_found():
    with pytest.raises(OpclaimsError, match="no Apple GPU"), mock.patch("torch.backends.mps.is_available", bool):
        devices.choose("mps", None)
    with mock.patch("torch.backends.mps.is_available", return_value=True):
        assert devices.choose("mps", None) == ("mps", "float32")
        assert devices.choose(None, None)[0] != "mps"


STEPS = ["checkpoint-20", "checkpoint-100", "final"]


@pytest.fixture
def trained(here):
    for step in STEPS:
        shutil.copytree(here / "model", here / "run" / step, ignore=shutil.ignore_patterns("tokenizer*"))
    tiny.tokenizer().save_pretrained(here / "run")
    (here / "run" / "logs").mkdir()
    return here / "run"


def test_a_trainers_run_stands_for_its_checkpoints_in_order_of_step(trained):
    def names(*given):
        return [choice.name.rpartition("/")[2] for choice in choose_models(list(map(str, given)))]

    assert names(trained) == STEPS
    assert names(trained / "checkpoint-*") == STEPS[:2]
    with pytest.raises(OpclaimsError, match="no folder that holds a model matches"):
        names(trained / "step-*")
    typed = ["--model", str(trained / STEPS[1]), str(trained / STEPS[0]), str(trained / "logs")]
    assert gathered(typed) == [*(f"--model={trained / step}" for step in STEPS[:2]), typed[-1]]


@pytest.mark.parametrize("program", [pytest.param("opclaims", marks=pytest.mark.long), "pytest"])
def test_a_pattern_that_the_shell_has_expanded_names_each_checkpoint(trained, program):
    (trained.parent / "conftest.py").write_text("pytest_plugins = ['pytest_opclaims']")
    (trained.parent / "test_own.py").write_text(
        "from pytest_opclaims import claim, RELATIONAL\n\n@claim('own', domains=RELATIONAL)\n"
        "def test_own(coverage):\n    'Some cells are kept.'\n    assert coverage.kept > 0\n"
    )
    first = ["run", "-k", "op-single-token"] if program == "opclaims" else ["-m", "claims"]
    models = ["--model", "run/checkpoint-100", "run/checkpoint-20", "--domain", "countries"]
    done = opclaims(trained.parent, *first, *models, program=program)
    assert [model["model"].rpartition("/")[2] for model in done.results["models"]] == STEPS[:2], done.output


def test_weights_in_torchs_format_are_fetched_only_for_want_of_others(saved_model, tmp_path):
    asked = []

    def download(repository, allow_patterns, **_):
        asked.append(allow_patterns)
        return tmp_path

    shutil.copytree(saved_model, tmp_path / "step-1")
    with mock.patch.object(hub, "snapshot_download", download):
        assert locate("lab/tiny/step-1").folder == tmp_path / "step-1"
        assert len(asked) == 1
        (tmp_path / "step-1" / "model.safetensors").unlink()
        locate("lab/tiny/step-1")
    assert "step-1/pytorch_model*.bin" in asked[-1]


def test_offline_the_files_that_transformers_fetched_are_enough(saved_model):
    partial = errors.IncompleteSnapshotError("vocab.json is missing", snapshot_path=str(saved_model))
    with mock.patch.object(hub, "snapshot_download", side_effect=partial):
        assert locate("lab/tiny").digests == locate(str(saved_model)).digests
