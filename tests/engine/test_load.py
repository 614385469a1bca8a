import pytest
import torch
from safetensors.torch import load_file, save_file

import tiny
from opclaims.engine.adoption import adopt
from opclaims.engine.checkpoint import locate
from opclaims.engine.edits import Variant
from opclaims.engine.load import load_model, load_module
from opclaims.errors import ModelError


@pytest.fixture
def folder(tmp_path):
    tiny.module("llama").save_pretrained(tmp_path)
    return tmp_path


def test_an_architecture_with_other_logits_is_refused_by_name():
    with pytest.raises(ModelError, match=r"GraniteForCausalLM is not supported.*differ"):
        adopt(tiny.module("granite", logits_scaling=4.0))


def test_an_architecture_with_attention_sinks_is_refused_by_name():
    with pytest.raises(ModelError, match=r"GptOssForCausalLM is not supported.*s_aux"):
        adopt(tiny.module("gpt_oss", head_dim=8, num_local_experts=2, num_experts_per_tok=1))


@pytest.mark.parametrize("name", ["mistral", "gpt_neox", "olmo2", "qwen3_moe"])
def test_other_families_pass_the_check(name):
    assert adopt(tiny.module(name)).depth == tiny.DEPTH


def test_weights_on_a_cpu_do_not_point_into_the_file(folder):
    module = load_module(folder, "float32")
    before = module.lm_head.weight.clone()
    with (folder / "model.safetensors").open("r+b") as file:
        file.write(bytes((folder / "model.safetensors").stat().st_size))
    assert torch.equal(module.lm_head.weight, before)


def test_missing_weights_are_an_error(folder):
    weights = load_file(folder / "model.safetensors")
    del weights["model.layers.1.mlp.up_proj.weight"]
    save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})
    with pytest.raises(ModelError, match=r"missing.*layers\.1\.mlp\.up_proj"):
        load_model(locate(str(folder)))


def test_pickled_weights_are_not_loaded(folder):
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(ModelError, match="safetensors"):
        load_model(locate(str(folder)))


def test_nan_in_the_head_is_an_error():
    module = tiny.module("llama")
    module.lm_head.weight[40] = torch.nan
    with pytest.raises(ModelError, match="NaN or infinity at its output head"):
        adopt(module)


def test_longrope_is_refused_past_the_length_where_it_changes_the_prefix():
    rope = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [4.0] * 4, "rope_theta": 1e4}
    model = adopt(tiny.module("phi3", rope_parameters=rope, original_max_position_embeddings=16))
    model.read([Variant((5,) * 16)], [[0]])
    with pytest.raises(ModelError, match="17 tokens is past this model's limit of 16"):
        model.read([Variant((5,) * 17)], [[0]])


def test_the_digest_follows_the_contents_of_the_weights(folder):
    before = locate(str(folder)).digests
    tiny.module("llama").save_pretrained(folder)
    assert locate(str(folder)).digests == before
    tiny.module("llama", seed=1).save_pretrained(folder)
    assert locate(str(folder)).digests != before
