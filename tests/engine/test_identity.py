"""What is hashed is what is loaded, and it is what the user means."""

import copy
import os
import shutil
from datetime import datetime

import peft
import pytest
import torch
import transformers
from numpy.testing import assert_allclose
from safetensors.torch import load_file

import tiny
from opclaims import Study, Variant
from opclaims.engine import checkpoint, contents
from opclaims.engine.checkpoint import locate
from opclaims.engine.load import load_model
from opclaims.errors import ModelError
from opclaims.stimuli.tokens import Tokenizer

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:peft")

PROMPT = (5, 6, 7)


def digests(folder):
    return locate(str(folder)).digests


def assert_loads_as(folder, module, **options):
    ours = load_model(locate(str(folder), **options)).read([Variant(PROMPT)], [range(tiny.VOCABULARY)]).logits
    with torch.no_grad():
        assert_allclose(ours[0], module(torch.tensor([PROMPT])).logits[0, -1], atol=1e-4)


@pytest.fixture
def folder(tmp_path):
    tiny.module("llama").save_pretrained(tmp_path / "model")
    return tmp_path / "model"


def test_the_name_of_a_blob_in_the_hubs_cache_does_not_count(folder, tmp_path, monkeypatch):
    snapshot = shutil.copytree(folder, tmp_path / "snapshots" / ("a" * 40))
    (snapshot / "model.safetensors").symlink_to(shutil.move(snapshot / "model.safetensors", tmp_path / ("b" * 64)))
    monkeypatch.setattr(checkpoint, "download", lambda *_: snapshot)
    assert digests("lab/tiny") == digests(folder)


def test_files_that_are_never_read_do_not_count(folder):
    before = digests(folder)
    for name in ("consolidated.safetensors", "model-00001-of-00002.safetensors"):
        shutil.copy(folder / "model.safetensors", folder / name)
    assert digests(folder) == before
    assert locate(str(folder)).parameter_count == tiny.module("llama").num_parameters()


def test_a_remembered_hash_is_dropped_when_the_file_is_written_and_backdated(folder, monkeypatch):
    monkeypatch.setattr(contents, "_LARGE", 0)
    monkeypatch.setattr(contents, "_SETTLED", 0)
    before, times = digests(folder), (folder / "model.safetensors").stat()
    with monkeypatch.context() as patch:
        patch.setattr(contents, "file_digest", None)
        assert digests(folder) == before
    with (folder / "model.safetensors").open("r+b") as file:
        file.seek(-4, os.SEEK_END)
        file.write(bytes(4))
    os.utime(folder / "model.safetensors", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert digests(folder) != before


def lora(module):
    torch.manual_seed(3)
    return peft.get_peft_model(module, peft.LoraConfig(target_modules=["q_proj", "v_proj"], init_lora_weights=False))


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: tiny.save(folder, seed=1, depth=6),
        lambda folder: tiny.tokenizer(bos=True).save_pretrained(folder),
        lambda folder: lora(transformers.AutoModelForCausalLM.from_pretrained(folder)).save_pretrained(folder),
    ],
    ids=["weights", "tokenizer", "adapter"],
)
def test_files_that_change_after_they_were_hashed_are_not_measured(here, monkeypatch, change):
    monkeypatch.setenv("OPCLAIMS_CACHE", str(here / "cache"))
    study = Study(here / "model")
    assert study.source.setup
    change(here / "model")
    with pytest.raises(ModelError, match="changed after this run first read them"):
        study.table("heldout", "animals")
    assert not list(here.glob("cache/*.parquet"))


def test_weights_that_change_while_they_load_are_refused(folder):
    weights = locate(str(folder)).weights
    with pytest.raises(ModelError, match="changed"), weights.unchanged():
        tiny.module("llama", seed=1).save_pretrained(folder)


def test_shards_beside_a_single_file_are_refused_and_alone_they_load(folder):
    newer = tiny.module("llama", seed=1)
    newer.save_pretrained(folder, max_shard_size="40KB")
    with pytest.raises(ModelError, match=r"two sets of weights: model\.safetensors, and the shards"):
        digests(folder)
    (folder / "model.safetensors").unlink()
    assert_loads_as(folder, newer)


def test_other_weights_in_torchs_format_are_refused_and_the_same_ones_are_not(folder):
    torch.save(
        {name: at.half() for name, at in load_file(folder / "model.safetensors").items()}, folder / "pytorch_model.bin"
    )
    assert_loads_as(folder, tiny.module("llama"))
    torch.save(tiny.module("llama", seed=1).state_dict(), folder / "pytorch_model.bin")
    with pytest.raises(ModelError, match=r"two sets of weights: model\.safetensors, and pytorch_model\.bin"):
        load_model(locate(str(folder)))


def trained(base, folder, tuned, merged):
    """A folder with an adapter and weights, and the model that its owner has in mind."""
    module = transformers.AutoModelForCausalLM.from_pretrained(base).requires_grad_(False)
    for weight in module.parameters():
        weight += tuned * 0.03 * torch.randn_like(weight)
    module.save_pretrained(folder)
    (adapted := lora(module).eval()).save_pretrained(folder)
    if merged:
        copy.deepcopy(adapted).merge_and_unload().save_pretrained(folder)
    return adapted


@pytest.mark.parametrize(("tuned", "merged"), [(False, False), (True, False), (False, True)])
def test_an_adapter_beside_weights_is_applied_exactly_once(folder, tmp_path, tuned, merged):
    assert_loads_as(tmp_path / "run", trained(folder, tmp_path / "run", tuned, merged))


def test_where_that_cannot_be_told_both_readings_are_named_and_each_can_be_chosen(folder, tmp_path):
    both, moved = tmp_path / "both", tmp_path / "moved"
    merged, unmerged = trained(folder, both, True, True), trained(folder, moved, True, False)
    with pytest.raises(ModelError, match=r"may or may not be merged.*other changes.*--base.*move adapter_config"):
        load_model(locate(str(both)))
    (both / "adapter_config.json").unlink()
    assert_loads_as(both, merged)
    shutil.rmtree(folder)
    with pytest.raises(ModelError, match=r"may or may not be merged.*cannot fetch"):
        digests(moved)
    assert_loads_as(moved, unmerged, base=str(moved))


def test_a_chat_template_is_told_one_fixed_date():
    words = copy.deepcopy(tiny.tokenizer())
    words.chat_template = "{{ strftime_now('%Y-%m-%d') }} {{ messages[0].content }}"
    assert Tokenizer(words).chat("Hello") == "2025-01-01 Hello" != f"{datetime.now():%Y-%m-%d} Hello"


def test_the_token_ids_are_in_the_cache_key(here, monkeypatch):
    Study(here / "model").table("heldout", "animals")
    own = Tokenizer.encode
    monkeypatch.setattr(Tokenizer, "encode", lambda *given, **named: [(1, *ids) for ids in own(*given, **named)])
    assert not Study(here / "model").table("heldout", "animals").cached
