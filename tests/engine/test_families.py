"""The swap on a tiny random model of each family, against hooks that share nothing with the engine."""

from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from numpy.testing import assert_allclose

import opclaims
import oracle
import tiny
from opclaims.catalog.subject import Subject
from opclaims.engine import layouts
from opclaims.engine.adoption import adopt
from opclaims.engine.edits import Edit, Variant
from opclaims.errors import ModelError, Unmeasurable
from opclaims.papers.operators.swap import swap
from opclaims.stimuli.tokens import Tokenizer
from opclaims.terms import COMPONENTS, Scale

FAMILIES = {
    "tree": "apertus cohere cohere2 deepseek_v3 ernie4_5 exaone4 gemma gemma2 gemma3_text gemma4_unified_text glm4 "
    "gpt2 gpt_bigcode gpt_neox gpt_oss gptj granite granitemoe llama ministral3 mistral mixtral olmo2 olmo3 olmoe opt "
    "phi phi3 qwen2 qwen3 qwen3_moe smollm3 starcoder2",
    "plain": "bloom deepseek_v4 falcon falcon_h1 gemma3n_text gemma4_text jamba lfm2 llama4_text mamba mpt "
    "nemotron_h qwen3_5_text qwen3_next recurrent_gemma stablelm xglm",
}
IN_CI = {"bloom", "deepseek_v4", "gemma3n_text", "gemma4_text", "gpt_oss", "granite", "mamba", "opt", "qwen3_5_text"}
EVERY_FAMILY = [
    pytest.param(name, executor, marks=() if name in IN_CI else pytest.mark.long, id=name)
    for executor, names in FAMILIES.items()
    for name in names.split()
]

SMALL = {
    **dict.fromkeys(["head_dim", "kv_lora_rank", "q_lora_rank", "qk_rope_head_dim", "v_head_dim"], 8),
    **dict.fromkeys(["linear_key_head_dim", "linear_value_head_dim", "mamba_n_heads", "mamba_d_head"], 8),
    **dict.fromkeys(["num_experts", "num_local_experts", "n_routed_experts", "linear_num_value_heads"], 4),
    **dict.fromkeys(["rotary_dim", "qk_nope_head_dim", "mamba_d_state", "sliding_window", "mamba_chunk_size"], 4),
    **dict.fromkeys(
        ["moe_intermediate_size", "shared_expert_intermediate_size", "intermediate_size_mlp", "ffn_dim"], 16
    ),
    "num_experts_per_tok": 2,
    "linear_num_key_heads": 2,
    "n_group": 1,
    "topk_group": 1,
    "word_embed_proj_dim": tiny.WIDTH,
    "mamba_d_ssm": 64,
}
SHARED_KEYS = {
    "head_dim": 8,
    "depth": 6,
    "layer_types": ["sliding_attention", "full_attention"] * 3,
    "num_kv_shared_layers": 2,
    "vocab_size_per_layer_input": tiny.TEXT_VOCABULARY,
    "hidden_size_per_layer_input": 8,
}
OWN = {
    "deepseek_v3": {"num_key_value_heads": 4},
    "gemma3n_text": SHARED_KEYS | {"laurel_rank": 4, "activation_sparsity_pattern": [0.0] * 6},
    "gemma4_text": SHARED_KEYS | {"global_head_dim": 16},
    "granite": {"logits_scaling": 8.0, "residual_multiplier": 0.22, "embedding_multiplier": 12.0},
    "lfm2": {"layer_types": ["conv", "full_attention"] * 2},
    "nemotron_h": {"mamba_num_heads": 8, "mamba_head_dim": 8, "ssm_state_size": 4, "chunk_size": 8},
}
GRID = opclaims.Grid(
    operators={name: name for name in ("capital", "language", "continent")},
    answers={
        "Italy": {"capital": "Rome", "language": "Italian", "continent": "Europe"},
        "Japan": {"capital": "Tokyo", "language": "Japanese", "continent": "Asia"},
    },
)


def made(name, **changes):
    usual = transformers.AutoConfig.for_model(name).to_dict()
    small = {key: size for key, size in SMALL.items() if key in usual and name not in tiny.ARCHITECTURES}
    return tiny.module(name, vocabulary=tiny.TEXT_VOCABULARY, **small | OWN.get(name, {}) | changes)


@pytest.mark.parametrize(("name", "executor"), EVERY_FAMILY)
def test_the_swap_equals_the_oracles(name, executor):
    (plain, model), words = tiny.with_engine(made(name)), Tokenizer(tiny.tokenizer())
    band = [1, model.depth - 2]
    assert model.executor == executor
    rows, _ = swap(Subject(lambda: model, lambda: words), GRID, Scale.QUICK, dose=0.5, layers=band)

    prompts = {cell: words.encode([GRID.prompt(*cell)])[0] for cell in GRID.cells}
    clean = {cell: oracle.forward(plain, Variant(prompt), components=False) for cell, prompt in prompts.items()}
    states = {cell: np.stack([own["residual", at][-1] for at in band]) for cell, (_, own) in clean.items()}
    assert len(rows) == 12
    for row in rows.itertuples():
        vectors = np.mean([states[operand, row.target] - states[operand, row.source] for operand in GRID.operands], 0)
        steered = Variant(prompts[row.operand, row.source], (Edit("add", band, 0.5 * vectors),))
        both = torch.stack([clean[row.operand, row.source][0], oracle.forward(plain, steered, components=False)[0]])
        target, source = (words.encode([GRID.continuation(row.operand, at)])[0][0] for at in (row.target, row.source))
        assert_allclose([row.clean, row.steered], both[:, -1, target] - both[:, -1, source], atol=2e-4 * both.std())


def test_the_docs_list_these_families():
    page = (Path(__file__).parents[2] / "docs" / "models.md").read_text()
    for executor, names in FAMILIES.items():
        assert f"| `{executor}` | {', '.join(names.split())} |" in page


@pytest.mark.parametrize("name", ["granite", "opt", "bloom", "cohere", "llama4_text", "qwen3_5_text"])
def test_attention_and_the_mlp_add_up_and_an_edit_to_either_is_one_to_the_stream(name):
    model, prompt = adopt(made(name)), (5, 6, 7, 8)
    residual, attention, mlp = model.capture([Variant(prompt)], range(model.depth), COMPONENTS)
    assert model.separable
    assert_allclose(np.diff(residual, axis=0), (attention + mlp)[1:], atol=1e-4)
    vector = np.linspace(-1, 1, model.width)[None]
    edited = [Variant(prompt, (Edit("add", [1], vector, [-1], at),)) for at in ("mlp", "residual")]
    assert_allclose(*model.read(edited, [[3, 4]] * 2).logits, atol=1e-4)


def test_a_model_without_components_or_a_lens_is_still_measured_at_nli():
    study = opclaims.Study(made("gemma3n_text"), tokenizer=tiny.tokenizer())
    pairs = [
        {"premise": f"A {at} sat.", "clean": "It sat.", "corrupted": text, "operation": text, "modified_label": label}
        for at in range(10)
        for text, label in (("It ran.", "contradiction"), ("It sat down.", "neutral"))
    ]
    domain = opclaims.Domain("own", opclaims.NliTask(pairs=pairs, prompt={"template": "{premise} {hypothesis} So:"}))
    assert len(study.table("accuracy", domain).rows)
    with pytest.raises(Unmeasurable, match="no logit lens"):
        study.table("localisation", domain)


def test_a_family_with_other_names_runs_once_its_layout_is_registered(monkeypatch):
    def renamed():
        module = made("gpt_neo", attention_types=[[["global"], tiny.DEPTH]])
        monkeypatch.setattr(module.config, "model_type", "own", raising=False)
        return module

    monkeypatch.setattr(layouts, "registered", {"own": opclaims.Layout(blocks="stack")})
    with pytest.raises(ModelError, match=r"no known name.*register a layout"):
        adopt(renamed())
    opclaims.register_layout("own", opclaims.Layout(blocks="h", attention="ln_1"))
    assert not adopt(renamed()).separable
    opclaims.register_layout("own", opclaims.Layout(blocks="h", attention="attn.attention.out_proj", mlp="mlp.c_proj"))
    assert adopt(renamed()).separable


def test_the_tree_is_refused_where_it_would_be_wrong_and_plain_hooks_can_be_asked_for():
    with pytest.raises(ModelError, match="tree executor cannot run XGLMForCausalLM, since a tree of prompts changes"):
        adopt(made("xglm"), engine="tree")
    assert adopt(made("llama"), engine="plain").executor == "plain"


def test_a_model_whose_tokens_see_later_ones_is_refused():
    with pytest.raises(ModelError, match="is no decoder"):
        adopt(made("gemma3_text", use_bidirectional_attention=True))


def test_a_family_that_reads_its_layers_weights_itself_runs_unpacked():
    module = made("llama")
    mlp = module.model.layers[1].mlp
    mlp.__class__ = type("Direct", (type(mlp),), {"forward": lambda own, x: (x @ own.up_proj.weight.T)[..., :32]})
    plain, model = tiny.with_engine(module)
    assert model.executor == "tree"
    assert_allclose(model.logits([Variant((5, 6))])[0], oracle.logits(plain, Variant((5, 6))), atol=1e-4)
