"""Faults that people have reported against similar tools. Those of snapshots are in plugin/test_snapshots.py."""

import copy

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from transformers import AutoTokenizer

import oracle
import tiny
from opclaims.engine.adoption import adopt
from opclaims.engine.attribution import Unembedding
from opclaims.engine.budget import Budget
from opclaims.engine.edits import Edit, Variant
from opclaims.errors import DataError, ModelError, Unmeasurable
from opclaims.stimuli.nli import Prompt
from opclaims.stimuli.tokens import Tokenizer
from opclaims.terms import COMPONENTS

SHORT, LONG = (5, 6, 7), (9, 8, 7, 6, 5, 4, 3, 10, 11)
VECTOR = 3 * np.random.default_rng(0).standard_normal((1, tiny.WIDTH))
TEMPLATE = "{premise} {hypothesis} Answer:"


def logits(model, *variants):
    return model.read(variants, [range(tiny.VOCABULARY)] * len(variants)).logits


def solo(plain, *variants):
    return [oracle.logits(plain, variant)[-1] for variant in variants]


@pytest.mark.parametrize("name", ["gpt2", "gemma2"], ids=["absolute positions", "soft-capped attention"])
def test_unequal_prompts_together_equal_their_solo_runs(name):
    plain, model = tiny.pair(name)
    assert_allclose(logits(model, Variant(SHORT), Variant(LONG)), solo(plain, Variant(SHORT), Variant(LONG)), atol=1e-5)


@pytest.mark.parametrize("position", range(-3, 0))
def test_steering_the_last_token_of_unequal_prompts_changes_only_that_token(position):
    model, edit = tiny.pair("gpt2")[1], Edit("add", [1], VECTOR, [-1])
    variants = [Variant(prompt, edits) for edits in ((), (edit,)) for prompt in (SHORT, LONG)]
    states = model.capture(variants, [1], positions=[position] * 4)[0, 0]
    assert_allclose(states[2:] - states[:2], np.tile(VECTOR * (position == -1), (2, 1)), atol=1e-5)


@pytest.mark.parametrize("chat", [False, True])
def test_a_tokenizer_that_adds_bos_gives_exactly_one(chat):
    words = copy.deepcopy(tiny.tokenizer(bos=True))
    words.chat_template = "{{ bos_token }}user: {{ messages[0].content }}\nmodel:\n"
    [ids] = Prompt(template=TEMPLATE, chat=chat).encode(Tokenizer(words), [("A.", "B.")])
    own = words.apply_chat_template([{"role": "user", "content": "A. B. Answer:"}]) if chat else words("A. B. Answer:")
    assert list(ids) == own["input_ids"]
    assert ids.count(words.bos_token_id) == 1


def test_qwen_gets_no_bos_and_no_template_when_raw_and_thinking_off_in_chat(shared):
    words = AutoTokenizer.from_pretrained(shared("tokenizers/qwen3"))
    raw, chat = (
        Prompt(template=TEMPLATE, chat=chat).encode(Tokenizer(words), [("A.", "B.")])[0] for chat in (False, True)
    )
    assert list(raw) == words("A. B. Answer:")["input_ids"]
    assert words.decode(raw) == "A. B. Answer:"
    assert words.decode(chat).startswith("<|im_start|>user")
    assert words.decode(chat).endswith("assistant\n<think>\n\n</think>\n\n")


def test_label_tokens_are_never_the_lone_space_of_a_llama_style_tokenizer(shared):
    tokenizer = Tokenizer(AutoTokenizer.from_pretrained(shared("tokenizers/phi-3-mini")))
    tokens = Prompt(template=TEMPLATE).label_tokens(tokenizer)
    assert tokenizer.decode([[token] for token in tokens]) == [" ent", " neutral", " contradiction"]
    assert 29871 not in tokens


def test_labels_that_collide_are_an_error():
    prompt = Prompt(template=TEMPLATE, labels={"entailment": "1", "neutral": "2", "contradiction": "3"})
    with pytest.raises(DataError, match="start with the same token"):
        prompt.label_tokens(Tokenizer(tiny.tokenizer()))


@pytest.mark.parametrize("component", COMPONENTS, ids=["tensor block", "tuple attention", "tensor mlp"])
def test_modules_that_return_tuples_and_tensors_are_both_edited(component):
    plain, model = tiny.pair("llama")
    variants = [Variant(prompt, (Edit("add", [1], VECTOR, component=component),)) for prompt in (SHORT, LONG)]
    assert_allclose(logits(model, *variants), solo(plain, *variants), atol=1e-5)
    assert (np.abs(logits(model, *variants) - logits(model, Variant(SHORT), Variant(LONG))).max(1) > 0.1).all()


def test_a_block_that_returns_a_tuple_is_edited():
    plain, model = tiny.with_engine(tiny.module("llama"))
    block = model.architecture.blocks[2]

    class TupleBlock(type(block)):
        def forward(self, *args, **kwargs):
            return super().forward(*args, **kwargs), None

    block.__class__ = TupleBlock
    variants = [Variant(prompt, (Edit("add", [2], VECTOR),)) for prompt in (SHORT, LONG)]
    assert_allclose(logits(model, *variants), solo(plain, *variants), atol=1e-5)


def test_the_attention_soft_cap_is_applied():
    plain, model = tiny.pair("gemma2")
    uncapped = tiny.module("gemma2", attn_logit_softcapping=None)
    assert_allclose(logits(model, Variant(LONG)), solo(plain, Variant(LONG)), atol=1e-5)
    assert np.abs(logits(model, Variant(LONG)) - solo(uncapped, Variant(LONG))[0].numpy()).max() > 0.01


@pytest.mark.parametrize("name", tiny.ARCHITECTURES)
def test_unembedding_the_last_residual_gives_the_logits_and_attributions_sum_to_them(name):
    plain, model = tiny.pair(name)
    residual, attention, mlp = model.capture([Variant(LONG)], range(tiny.DEPTH), COMPONENTS)
    unembedding, expected = Unembedding(model, list(range(tiny.VOCABULARY))), solo(plain, Variant(LONG))
    assert_allclose(unembedding.lens(residual[-1]), expected, atol=1e-5)
    embedding = model.architecture.embed(torch.tensor(LONG), torch.arange(len(LONG)))[0][None, -1:].numpy()
    shares, biases = unembedding.attribute(np.concatenate([embedding, attention, mlp]), residual[-1])
    assert_allclose(shares.sum(0) + biases, expected, atol=1e-4)


def test_the_last_layers_state_is_captured_before_the_final_norm():
    model, last = tiny.pair("llama")[1], tiny.DEPTH - 1
    [[state]] = model.capture([Variant(LONG)], [last])
    patched = Variant(SHORT, (Edit("replace", [last], state, [-1]),))
    assert_allclose(logits(model, patched), logits(model, Variant(LONG)), atol=1e-5)


def test_the_text_layers_of_a_multimodal_model_are_found():
    plain, model = tiny.pair("gemma3")
    assert type(plain).__name__ == "Gemma3ForConditionalGeneration"
    assert [type(block).__name__ for block in model.architecture.blocks] == ["Gemma3DecoderLayer"] * tiny.DEPTH


def test_infinity_in_a_capture_names_the_layer_and_dtype():
    model = adopt(tiny.module("gemma3").to(torch.bfloat16))
    overflow = Edit("add", [2], np.full((1, tiny.WIDTH), np.inf), [0], "mlp")
    with pytest.raises(ModelError, match="NaN or infinity at layer 2, in bfloat16"):
        model.capture([Variant(LONG, (overflow,))], [3])


def test_an_edit_that_raises_leaves_no_hook_behind():
    plain, model = tiny.with_engine(tiny.module("llama"))
    with pytest.raises(ValueError, match="width 32"):
        logits(model, Variant(LONG, (Edit("add", [1], np.ones((1, 7)), component="mlp"),)))
    with model.architecture.blocks[1].mlp.register_forward_pre_hook(lambda *_: 1 / 0), pytest.raises(ZeroDivisionError):
        logits(model, Variant(LONG, (Edit("add", [1], VECTOR, component="mlp"),)))
    assert not any(part._forward_hooks or "forward" in vars(part) for part in model.architecture.decoder.modules())
    assert_allclose(logits(model, Variant(LONG)), solo(plain, Variant(LONG)), atol=1e-5)


@pytest.mark.parametrize("positions", [[2], None], ids=["one position", "every position"])
def test_cached_decoding_equals_decoding_from_scratch(positions):
    plain, model = tiny.pair("qwen3")
    variant = Variant(SHORT, (Edit("add", [0], VECTOR, positions),))
    assert model.read([variant], [[0]], generate=8).generated[0].tolist() == oracle.generate(plain, variant, 8)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.1)])
def test_the_batch_shape_changes_only_rounding(dtype, tolerance):
    model = adopt(tiny.module("llama").to(dtype))
    variants = [Variant((*LONG, last), (Edit("add", [1], VECTOR),)) for last in range(8)]
    together = logits(model, *variants)
    model.forget()
    assert_allclose(together, np.concatenate([logits(model, one) for one in variants]), atol=tolerance)


def test_running_out_of_memory_halves_the_chunk_and_goes_on():
    plain, model = tiny.with_engine(tiny.module("llama"))
    most = 5

    def refuse(_, inputs):
        if inputs[0].shape[1] > most:
            raise torch.OutOfMemoryError

    model.architecture.blocks[2].mlp.register_forward_pre_hook(refuse)
    assert_allclose(logits(model, Variant(LONG), Variant(SHORT)), solo(plain, Variant(LONG), Variant(SHORT)), atol=1e-5)
    assert model.budget == Budget.of(model.architecture.device)  # so the next call gets the usual batches
    most = 0
    model.forget()
    with pytest.raises(ModelError, match="out of memory"):
        logits(model, Variant(LONG))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.capture([Variant(SHORT)], [1], ["attn"]), "'attn' is no component"),
        (lambda model: model.capture([Variant(SHORT)], [1], positions=[0, 1, 2]), "3 positions for 1"),
        (lambda model: model.read([Variant(SHORT)], [[1], [2]]), "2 lists of tokens for 1"),
        (lambda model: model.read([Variant(SHORT)], [[-1]]), "-1 is no token"),
        (lambda model: model.read([Variant("text")], [[1]]), "encode the text first"),
        (lambda model: model.log_probabilities([Variant(SHORT)], [(1,), (2,)]), "2 continuations for 1"),
        (lambda model: model.log_probabilities([Variant(SHORT)], [()]), "at least one token"),
        (lambda model: Tokenizer(tiny.tokenizer()).encode("text"), r"encode\(\['text'\]\)"),
    ],
)
def test_a_call_that_has_no_one_meaning_is_an_error(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(tiny.pair("llama")[1])


def test_finite_states_whose_sum_overflows_float16_are_no_error():
    model, large = adopt(tiny.module("llama").half()), Edit("add", [3], np.full((1, tiny.WIDTH), 30_000))
    assert np.isfinite(model.capture([Variant(SHORT, (large,))], [3])).all()


def test_glms_components_add_up_to_each_blocks_change():
    residual, attention, mlp = adopt(tiny.module("glm4", head_dim=8)).capture([Variant(LONG)], range(4), COMPONENTS)
    assert_allclose(np.diff(residual, axis=0), (attention + mlp)[1:], atol=1e-4)


def test_components_that_do_not_add_up_are_known_as_such():
    module = tiny.module("gemma4_unified_text", head_dim=8)
    module.model.layers[2].layer_scalar.fill_(0.8)
    assert not adopt(module).separable


def test_components_that_a_family_lacks_are_neither_read_nor_edited():
    model = adopt(tiny.module("mamba"))
    model.capture([Variant(LONG)], [1])
    with pytest.raises(Unmeasurable, match="cannot be told apart"):
        model.capture([Variant(LONG)], [1], ["mlp"])
    with pytest.raises(Unmeasurable):
        logits(model, Variant(LONG, (Edit("add", [1], VECTOR, component="attention"),)))
