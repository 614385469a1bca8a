import copy
import json
from functools import partial

import numpy as np
import peft
import pytest
import torch
import transformers
from numpy.testing import assert_allclose
from safetensors.torch import load_file, save_file

import oracle
import tiny
from opclaims.engine.adoption import adopt
from opclaims.engine.checkpoint import locate
from opclaims.engine.edits import Edit, Variant
from opclaims.engine.load import load_model, load_module, load_twin
from opclaims.errors import ModelError
from opclaims.twins import Twin

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

EDITED = Variant((5, 6, 7, 8, 9), (Edit("add", [1], np.linspace(-1, 1, tiny.WIDTH)[None], [1, -1]),))


def assert_equals_the_oracle(model, module, tolerance=1e-4):
    edit = Edit("add", [1], np.linspace(-1, 1, model.width)[None], [1, -1])
    variants = [Variant(EDITED.prompt), Variant(EDITED.prompt, (edit,))]
    expected = [oracle.forward(module, variant, components=False)[0][-1, :90] for variant in variants]
    assert_allclose(model.read(variants, [range(90)] * 2).logits, expected, atol=tolerance)


@pytest.fixture
def folder(tmp_path):
    tiny.module("llama").save_pretrained(tmp_path)
    return tmp_path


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


def test_a_weight_of_another_shape_is_named(folder):
    tiny.config("llama", intermediate_size=40).save_pretrained(folder)
    with pytest.raises(ModelError, match=r"mlp\.down_proj\.weight has the shape \(32, 48\), and config.json implies"):
        load_model(locate(str(folder)))


@pytest.mark.parametrize("prefix", ["", "_orig_mod."])
def test_weights_in_torchs_format_load_even_if_saved_through_the_compiler(folder, prefix):
    weights = {prefix + name: weight for name, weight in load_file(folder / "model.safetensors").items()}
    torch.save(weights, folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    assert_equals_the_oracle(load_model(locate(str(folder))), tiny.module("llama"))


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_a_pickle_that_holds_more_than_weights_is_not_opened(folder):
    torch.save({"lm_head.weight": Trap(folder / "sprung")}, folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(ModelError, match=r"pytorch_model\.bin .* never unpickled"):
        load_model(locate(str(folder)))
    assert not (folder / "sprung").exists()


def change_config(folder, **changes):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | changes))


def test_a_checkpoints_own_code_is_not_run(folder):
    (folder / "own.py").write_text(f"open({str(folder / 'sprung')!r}, 'w')")
    change_config(folder, model_type="own", auto_map={"AutoConfig": "own.Config"})
    with pytest.raises(ModelError, match="its repository's own code"):
        load_model(locate(str(folder)))
    assert not (folder / "sprung").exists()


def test_a_kernel_that_the_configuration_names_is_not_fetched(folder):
    change_config(folder, attn_implementation="nobody/kernel")
    assert_equals_the_oracle(load_model(locate(str(folder))), tiny.module("llama"))


def test_a_library_that_a_quantisation_needs_is_named(folder):
    change_config(folder, quantization_config={"quant_method": "gptq", "bits": 4})
    with pytest.raises(ModelError, match=r"cannot load the model: .*(optimum|gptqmodel)"):
        load_model(locate(str(folder)))


@pytest.mark.parametrize("bits", [4, 8])
def test_a_quantised_checkpoint_gives_its_own_logits_and_has_an_unquantised_twin(tmp_path, bits):
    tiny.module("llama", hidden_size=64, intermediate_size=128).save_pretrained(tmp_path / "whole")
    how = transformers.BitsAndBytesConfig(**{f"load_in_{bits}bit": True}, llm_int8_threshold=0.0)
    load = partial(transformers.AutoModelForCausalLM.from_pretrained, device_map="cpu")
    load(tmp_path / "whole", quantization_config=how).save_pretrained(tmp_path / "small")
    assert_equals_the_oracle(load_model(locate(str(tmp_path / "small"))), load(tmp_path / "small"), 0.05)
    assert not load_twin(tmp_path / "small", Twin.UNTRAINED, 0, "cpu", "float32", None, None).architecture.quantised


def test_weights_in_fp8_are_expanded_as_transformers_does(tmp_path):
    module = tiny.module("llama")
    module.save_pretrained(tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    for name in [name for name in weights if name.endswith("proj.weight")]:
        weights[name] = (4 * weights[name]).to(torch.float8_e4m3fn)
        weights[f"{name}_scale_inv"] = torch.full([size // 16 for size in weights[name].shape], 0.25)
        module.get_parameter(name).copy_(weights[name].float() / 4)
    save_file(weights, tmp_path / "model.safetensors", metadata={"format": "pt"})
    change_config(tmp_path, quantization_config={"quant_method": "fp8", "weight_block_size": [16, 16]})
    assert_equals_the_oracle(load_model(locate(str(tmp_path))), module)


ADAPTERS = {
    "dora": ("tree", peft.LoraConfig(target_modules=["q_proj"], use_dora=True, init_lora_weights=False)),
    "oft": ("tree", peft.OFTConfig(target_modules=["o_proj"], oft_block_size=8, init_weights=False)),
    "vera": ("tree", peft.VeraConfig(target_modules=["q_proj"], r=4, init_weights=False)),
    "activated": (
        "plain",
        peft.LoraConfig(
            task_type="CAUSAL_LM", target_modules=["v_proj"], alora_invocation_tokens=[7], init_lora_weights=False
        ),
    ),
    "prompt": ("plain", peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=3)),
    "prefix": ("plain", peft.PrefixTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=3)),
}


@pytest.mark.parametrize("kind", ADAPTERS)
def test_any_kind_of_adapter_gives_pefts_logits(folder, kind):
    executor, config = ADAPTERS[kind]
    adapted = peft.get_peft_model(transformers.AutoModelForCausalLM.from_pretrained(folder), copy.deepcopy(config))
    adapted.eval().save_pretrained(folder / "adapter", safe_serialization=kind != "dora")
    assert_equals_the_oracle(model := load_model(locate(str(folder / "adapter"))), adapted)
    assert model.executor == executor
    assert not np.allclose(
        oracle.logits(adapted, EDITED)[-1], oracle.logits(tiny.module("llama"), EDITED)[-1], atol=1e-3
    )


def test_an_adapter_that_was_trained_with_added_tokens_loads(folder):
    module = transformers.AutoModelForCausalLM.from_pretrained(folder)
    module.resize_token_embeddings(tiny.VOCABULARY + 4, mean_resizing=False)
    adapted = peft.get_peft_model(module, peft.LoraConfig(target_modules=["q_proj"], init_lora_weights=False)).eval()
    adapted.save_pretrained(folder / "adapter", save_embedding_layers=True)
    assert_equals_the_oracle(load_model(locate(str(folder / "adapter"))), adapted)


def test_a_decoder_that_comes_only_with_an_image_encoder_loads(tmp_path):
    vision = {"model_type": "pixtral", "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.Mistral3Config(text_config=tiny.config("mistral"), vision_config=vision | {"head_dim": 8})
    (module := transformers.AutoModelForImageTextToText.from_config(config).eval()).save_pretrained(tmp_path)
    assert_equals_the_oracle(load_model(locate(str(tmp_path))), module)


def test_nan_in_the_head_is_an_error():
    module = tiny.module("llama")
    module.lm_head.weight[40] = torch.nan
    with pytest.raises(ModelError, match="NaN or infinity at its output head"):
        adopt(module)


@pytest.mark.parametrize("length", [16, 17])
def test_longrope_is_right_on_either_side_of_the_length_at_which_it_changes_the_prefix(length):
    rope = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [4.0] * 4, "rope_theta": 1e4}
    plain, model = tiny.with_engine(tiny.module("phi3", rope_parameters=rope, original_max_position_embeddings=16))
    variants = [Variant(tuple(range(3, 3 + length))), Variant((3, 4, 5))]
    expected = [oracle.logits(plain, variant)[-1, :2] for variant in variants]
    assert_allclose(model.read(variants, [[0, 1]] * 2).logits, expected, atol=1e-4)


def test_the_digest_follows_the_contents_of_the_weights(folder):
    before = locate(str(folder)).digests
    tiny.module("llama").save_pretrained(folder)
    assert locate(str(folder)).digests == before
    tiny.module("llama", seed=1).save_pretrained(folder)
    assert locate(str(folder)).digests != before
