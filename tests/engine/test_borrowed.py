"""A model in memory: measured rightly with whatever is attached to it, and left as it was."""

import copy

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from safetensors.torch import load_file

import oracle
import tiny
from opclaims import Edit, Study, Variant
from opclaims.engine.adoption import adopt
from opclaims.engine.jacobian import jacobians
from opclaims.errors import OpclaimsError
from opclaims.terms import COMPONENTS

VECTORS = np.random.default_rng(0).standard_normal((2, tiny.WIDTH))
SHORT, LONG = (5, 6, 7), (5, 6, 7, 6, 5, 4, 3, 10, 11)
EDITS = [
    (),
    (Edit("add", [0, 2], VECTORS),),
    (Edit("replace", [1], VECTORS[:1], [-1]), Edit("add", [1], VECTORS[1:], [1], "mlp")),
    (Edit("add", [2], VECTORS[:1], [-2], "attention"),),
]
VARIANTS = [Variant(prompt, edits) for prompt in (SHORT, LONG, (9, 8, 7)) for edits in EDITS]


def at_the_last_token(_, __, output):
    """Written as people write them, for an ordinary batch."""
    output = output.clone()
    output[:, -1] += 1
    return output


def idle(*_):
    pass


@pytest.mark.parametrize("name", tiny.ARCHITECTURES)
@pytest.mark.parametrize("executor", ["tree", "plain"])
def test_every_readout_equals_the_oracle(name, executor):
    module = tiny.module(name)
    if executor == "plain":
        module.register_forward_hook(idle)
    model = adopt(module, borrowed=True)
    reading = model.read(VARIANTS, [range(tiny.VOCABULARY)] * len(VARIANTS), divergence=True, generate=3)
    states = model.capture(VARIANTS, [1, 3], COMPONENTS, positions=[1] * len(VARIANTS))
    scores, divergences = model.log_probabilities(VARIANTS, [(4, 9)] * len(VARIANTS)), model.divergences(VARIANTS)
    assert model.executor == executor
    for at, variant in enumerate(VARIANTS):
        logits, theirs = oracle.forward(module, variant)
        assert_allclose(reading.logits[at], logits[-1], atol=1e-4)
        assert reading.generated[at].tolist() == oracle.generate(module, variant, 3)
        assert_allclose(divergences[at], oracle.divergences(module, variant), atol=1e-4)
        assert reading.divergences[at] == pytest.approx(divergences[at][-1], abs=1e-5)
        assert_allclose(
            states[:, :, at], [[theirs[part, layer][1] for layer in (1, 3)] for part in COMPONENTS], atol=1e-4
        )
        forced = oracle.logits(module, variant, [4]).log_softmax(-1)
        assert scores[at] == pytest.approx(float(forced[-2, 4] + forced[-1, 9]) / 2, abs=1e-4)


@pytest.mark.parametrize("part", ["model.embed_tokens", "model.layers.1", "model.layers.2.mlp.up_proj", "model.norm"])
def test_a_hook_is_honoured_once_even_if_it_comes_later(part):
    module = tiny.module("llama")
    model, before = adopt(module, borrowed=True), oracle.logits(module, VARIANTS[0])[-1]
    module.get_submodule(part).register_forward_hook(at_the_last_token)
    expected = [oracle.logits(module, variant)[-1] for variant in VARIANTS]
    assert_allclose(model.read(VARIANTS, [range(tiny.VOCABULARY)] * len(VARIANTS)).logits, expected, atol=1e-4)
    assert (expected[0] - before).abs().max() > 0.01


def test_a_hook_sees_each_prompt_once():
    module, rows = tiny.module("llama"), []
    module.lm_head.register_forward_hook(lambda _, __, logits: rows.append(len(logits)))
    model = adopt(module, borrowed=True)
    rows.clear()
    model.read(VARIANTS, [[0]] * len(VARIANTS), rank=True)
    assert sum(rows) == len(VARIANTS)


def described(module):
    parts = {
        name: (type(part), part.training, list(part._forward_hooks), "forward" in vars(part))
        for name, part in module.named_modules()
    }
    settings = [(at._attn_implementation, at.to_dict()) for at in (module.config, module.config.get_text_config())]
    return parts, settings, [(name, weight.requires_grad, weight.grad) for name, weight in module.named_parameters()]


@pytest.mark.parametrize("name", ["llama", "gpt2", "gemma2", "gemma3"])
@pytest.mark.parametrize("hooked", [False, True])
def test_a_model_in_training_is_left_as_it_was(tmp_path, name, hooked):
    words = tiny.tokenizer()
    module = tiny.module(name, vocabulary=len(words)).train().requires_grad_()
    module.get_input_embeddings().eval()
    if hooked:
        module.get_input_embeddings().register_forward_hook(idle)
    before, twin = described(module), copy.deepcopy(module)
    study = Study(module, tokenizer=words)
    study.table("heldout", "animals")
    jacobians(study.subject.model, tuple(range(3, 23)), [0])
    with pytest.raises(ValueError, match="does not fit"):
        study.subject.model.read([Variant(SHORT, (Edit("add", [9], VECTORS[:1]),))], [[0]])

    assert described(module) == before
    module(input_ids=torch.tensor([LONG])).logits.sum().backward()
    assert torch.equal(module.eval()(input_ids=torch.tensor([LONG])).logits, twin.eval()(torch.tensor([LONG])).logits)
    for each, folder in ((module, "after"), (twin, "before")):
        each.save_pretrained(tmp_path / folder)
    saved, expected = (load_file(tmp_path / folder / "model.safetensors") for folder in ("after", "before"))
    assert saved.keys() == expected.keys()
    assert all(torch.equal(saved[name], expected[name]) for name in expected)


def test_it_gives_the_saved_models_figures_and_follows_every_change(here):
    module = tiny.module("llama", vocabulary=len(tiny.tokenizer()), depth=6)
    study = Study(module, tokenizer=tiny.tokenizer())

    def steered():
        return study.table("heldout", "animals").rows.steered

    seen = [steered()]
    assert_allclose(seen[0], Study(here / "model").table("heldout", "animals").rows.steered, atol=1e-3)
    with module.model.layers[0].register_forward_hook(idle):
        assert_allclose(steered(), seen[0], atol=1e-3)
    module.model.layers[1].mlp.down_proj.weight.mul_(2)
    seen.append(steered())
    module.model.layers[1].self_attn.scaling = 0.0
    seen.append(steered())
    module.model.layers[0].register_forward_hook(at_the_last_token)
    seen.append(steered())
    assert (np.abs(np.diff(seen, axis=0)).max(1) > 0.01).all()


def test_it_needs_its_tokenizer_and_is_not_moved():
    with pytest.raises(OpclaimsError, match="give its tokenizer"):
        Study(tiny.module("llama"))
    with pytest.raises(OpclaimsError, match="no device or dtype"):
        Study(tiny.module("llama"), tokenizer=tiny.tokenizer(), dtype="bfloat16")
