"""The engine against the oracle."""

import copy
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import oracle
import tiny
from opclaims.engine import products
from opclaims.engine.adoption import adopt
from opclaims.engine.edits import Edit, Variant
from opclaims.engine.readings import Readings, Request
from opclaims.terms import COMPONENTS

EVERY_TOKEN = np.arange(tiny.VOCABULARY)
every_architecture = pytest.mark.parametrize("name", tiny.ARCHITECTURES)


def vectors(count, seed=0, size=1.0):
    return size * np.random.default_rng(seed).standard_normal((count, tiny.WIDTH))


def all_logits(model, variants, **options):
    return model.read(variants, [EVERY_TOKEN] * len(variants), **options)


@st.composite
def edits(draw):
    layers = draw(st.lists(st.integers(0, tiny.DEPTH - 1), min_size=1, max_size=3, unique=True))
    return Edit(
        draw(st.sampled_from(["add", "replace"])),
        layers,
        vectors(len(layers), draw(st.integers(0, 2))),
        draw(st.none() | st.lists(st.integers(-3, 2), min_size=1, max_size=2)),
        draw(st.sampled_from(COMPONENTS)),
    )


@st.composite
def variant_lists(draw):
    """Few distinct tokens and edits, so that prompts and histories overlap."""
    words = st.lists(st.integers(3, 5), max_size=6)
    stem, pool = [7, *draw(words)], draw(st.lists(edits(), min_size=1, max_size=3))
    prompts = st.builds(lambda cut, tail: (*stem[:cut], *tail, 8, 9), st.integers(1, 7), words)
    one = st.builds(Variant, prompts, st.lists(st.sampled_from(pool), max_size=2).map(tuple))
    return draw(st.lists(one, min_size=1, max_size=6))


SIZES = {"chunk_size": [2, 7, 1024], "batch_bytes": [2**29, 1], "free_rows": [0, 8, 2048]}
budgets = st.fixed_dictionaries({name: st.sampled_from(sizes) for name, sizes in SIZES.items()})


@pytest.mark.parametrize(
    "name",
    [pytest.param(at, marks=[pytest.mark.long] * (at in ("gemma3", "phi3", "gpt2"))) for at in tiny.ARCHITECTURES],
)
@given(variants=variant_lists(), budget=budgets)
def test_every_readout_equals_the_oracle(name, variants, budget):
    plain, model = tiny.pair(name, **budget)
    endings = [(11, 12, 13)[: 1 + index % 3] for index in range(len(variants))]
    positions = [(-1, 0, -2)[index % 3] for index in range(len(variants))]
    layers = [2, 0, 1]

    reading = all_logits(model, variants, rank=True, divergence=True, generate=3)
    states = model.capture(variants, layers, COMPONENTS, positions)
    scores = model.log_probabilities(variants, endings)
    divergences = model.divergences(variants)

    for index, variant in enumerate(variants):
        logits, expected = oracle.forward(plain, variant)
        assert_allclose(reading.logits[index], logits[-1], atol=1e-4)
        margin = logits[-1] - logits[-1, 0]
        assert (margin > 1e-4).sum() <= reading.ranks[index] <= (margin > -1e-4).sum() - 1
        assert reading.generated[index].tolist() == oracle.generate(plain, variant, 3)
        assert_allclose(divergences[index], oracle.divergences(plain, variant), atol=1e-4)
        assert reading.divergences[index] == pytest.approx(divergences[index][-1], abs=1e-4)
        wanted = [[expected[component, layer][positions[index]] for layer in layers] for component in COMPONENTS]
        assert_allclose(states[:, :, index], np.array(wanted), atol=1e-4, rtol=1e-5)
        ending = endings[index]
        forced = oracle.logits(plain, variant, ending).log_softmax(-1)[len(variant.prompt) - 1 :]
        assert scores[index] == pytest.approx(forced[range(len(ending)), ending].mean().item(), abs=1e-4)


@every_architecture
def test_hundreds_of_variants_after_a_long_shared_prefix(name):
    plain, model = tiny.pair(name)
    random = np.random.default_rng(0)
    prefix = tuple(random.integers(3, 90, 60).tolist())
    variants = [
        Variant(
            prefix + tuple(random.integers(3, 90, 3).tolist()), (Edit("add", [index % 3], vectors(1, index), where),)
        )
        for index, where in enumerate([[-1], [-3], None] * 5 + [[-2], [-3]] * 100)
    ]
    reading = all_logits(model, variants, generate=3)
    for index in range(0, len(variants), 13):
        assert_allclose(reading.logits[index], oracle.logits(plain, variants[index])[-1], atol=1e-4)
        assert reading.generated[index].tolist() == oracle.generate(plain, variants[index], 3)


def check_bfloat16_with_massive_activations(name, device):
    exact = tiny.module(name).to(device)
    rounded, model = tiny.with_engine(copy.deepcopy(exact).to(torch.bfloat16))
    spike = np.zeros((1, tiny.WIDTH))
    spike[0, [3, 17]] = 3000, -1500
    massive = Edit("add", [0], spike, positions=[0])
    prompts = [tuple(np.random.default_rng(seed).integers(3, 90, 9).tolist()) for seed in range(12)]
    variants = [Variant(prompt, (massive, Edit("add", [1, 2], vectors(2, size=3), [-1]))) for prompt in prompts]

    truth = np.array([oracle.logits(exact, variant)[-1] for variant in variants])
    own_error = np.abs(np.array([oracle.logits(rounded, variant)[-1] for variant in variants]) - truth).mean()
    found = all_logits(model, variants).logits
    assert found.dtype == np.float32
    assert np.abs(found - truth).mean() < 1.5 * own_error < 0.1 * truth.std()
    assert np.abs(model.capture(variants, [2], positions=[0] * len(variants))).max() > 2000


@every_architecture
def test_bfloat16_with_massive_activations_is_as_accurate_as_the_plain_model(name):
    check_bfloat16_with_massive_activations(name, "cpu")


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
@every_architecture
def test_on_a_gpu(name):
    check_bfloat16_with_massive_activations(name, "cuda")
    plain, model = tiny.with_engine(tiny.module(name).cuda())
    variants = [Variant((5, 6, 7, 8, 9, 10, last), (Edit("add", [1], vectors(1, last)),)) for last in range(40)]
    reading = all_logits(model, variants, rank=True, divergence=True, generate=3)
    assert_allclose(reading.logits, [oracle.logits(plain, variant)[-1] for variant in variants], atol=1e-4)
    assert reading.generated.tolist() == [oracle.generate(plain, variant, 3) for variant in variants]


def test_a_small_dose_is_swallowed_by_a_large_state_in_bfloat16():
    states, dose = np.full((4, tiny.WIDTH), 1000.0), np.full((4, tiny.WIDTH), 0.5)
    assert adopt(tiny.module("gemma2").to(torch.bfloat16)).surviving_share(states, dose) == 0
    assert tiny.pair("gemma2")[1].surviving_share(states, dose) == 1


def counting_rows():
    """An engine, and how many rows each of its MLPs has been given."""
    model, rows = adopt(tiny.module("llama")), [0] * tiny.DEPTH
    for layer, block in enumerate(model.architecture.blocks):
        block.mlp.register_forward_hook(
            lambda _, __, out, layer=layer: rows.__setitem__(layer, rows[layer] + out.shape[1])
        )
    return model, rows


def test_only_what_an_edit_can_change_is_computed():
    model, rows = counting_rows()
    prompt = tuple(range(3, 13))
    twice = [Variant(prompt, (Edit("add", [1], vectors(1, seed), [-1]),)) for seed in [*range(20), *range(20)]]

    model.capture(twice, [2])

    assert rows == [10, 10, 30, 0]


def test_a_later_call_computes_no_clean_token_again_and_no_last_mlp_that_nobody_reads():
    model, rows = counting_rows()
    prompt = tuple(range(3, 13))
    model.capture([Variant(prompt)], [1])
    all_logits(model, [Variant(prompt)])
    assert rows == [10, 10, 10, 10]

    all_logits(model, [Variant((*prompt, 4), (Edit("add", [1], vectors(1), [0]),))])

    assert rows == [11, 11, 11 + 11, 11 + 1]


def test_a_later_call_computes_only_the_variants_of_which_it_asks_something_new():
    model, rows = counting_rows()

    def variant(seed, where=-1):
        return Variant((5, 6, 7), (Edit("add", [1], vectors(1, seed), [where]),))

    first = model.read([variant(0), variant(1)], [[4, 5, 6]] * 2, rank=True, generate=3)
    before = rows[2]
    again = model.read([variant(1), variant(0)], [[6, 4]] * 2, generate=2)
    assert rows[2] == before
    assert again.logits.tolist() == first.logits[::-1, [2, 0]].tolist()
    assert again.generated.tolist() == first.generated[::-1, :2].tolist()
    assert not again.ranks.any()

    model.read([variant(0), variant(0, -2), variant(1)], [[4], [4], [9]])
    assert rows[2] == before + 2 + 1


def test_a_kept_text_is_never_pieced_together_from_two_decodings():
    readings = Readings()
    serials = readings.serials([Variant((5, 6))])

    def after(text, length):
        request = Request(np.array([[1]]), False, False, len(text))
        readings.keep(serials, request, replace(request.blank(), generated=np.array([text])), np.array([0]))
        reading, unknown = readings.recall(serials, request._replace(generate=length))
        return None if len(unknown) else reading.generated[0].tolist()

    assert (after([1, 2], 3), after([7, 8, 9], 3), after([1, 2], 3)) == (None, [7, 8, 9], [7, 8, 9])


@given(calls=st.lists(st.tuples(variant_lists(), st.integers(0, tiny.DEPTH)), min_size=2, max_size=5), data=st.data())
def test_what_is_kept_from_earlier_calls_changes_no_result(calls, data):
    """With room for no clean token, for a few, or for all; and with twins that stop early."""
    room = data.draw(st.sampled_from([0, 12, 1000])) * tiny.DEPTH * 2 * tiny.WIDTH * 4
    plain, model = tiny.pair("qwen3", clean_bytes=room)
    with mock.patch("opclaims.engine.chunks._FEW_NODES", data.draw(st.sampled_from([1, 64]))):
        for variants, layer in calls + calls[:1]:
            if layer < tiny.DEPTH:
                expected = [oracle.forward(plain, variant)[1]["residual", layer][-1] for variant in variants]
                assert_allclose(model.capture(variants, [layer])[0, 0], expected, atol=1e-4, rtol=1e-5)
            reading = all_logits(model, variants, generate=layer)
            assert_allclose(reading.logits, [oracle.logits(plain, variant)[-1] for variant in variants], atol=1e-4)
            assert reading.generated.tolist() == [oracle.generate(plain, variant, layer) for variant in variants]


def test_a_block_whose_output_is_replaced_computes_only_keys_and_values():
    plain, model = tiny.with_engine(tiny.module("llama"))
    rows = []
    model.architecture.blocks[2].mlp.register_forward_hook(lambda _, __, out: rows.append(out.shape[1]))
    patches = [Edit("replace", [0, 1, 2], vectors(3, seed), [-2]) for seed in range(20)]
    variants = [Variant((5, 6, 7, 8), (patch,)) for patch in patches]

    logits = all_logits(model, variants).logits

    assert sum(rows) == 4 + 20  # the clean prompt and each last token, which attends to the patched one
    assert_allclose(logits, [oracle.logits(plain, variant)[-1] for variant in variants], atol=1e-4)


def test_edits_at_several_layers_share_their_calls_where_launching_one_is_what_costs():
    plain, model = tiny.pair("llama", free_rows=2048)
    variants = [Variant((5, 6, 7), (Edit("add", [layer], vectors(1, 9)),)) for layer in range(tiny.DEPTH)]
    calls = []
    with model.architecture.blocks[-1].mlp.register_forward_hook(lambda *_: calls.append(1)):
        logits = all_logits(model, variants).logits
    assert len(calls) == 2  # the clean tokens, and all the edited ones
    assert_allclose(logits, [oracle.logits(plain, variant)[-1] for variant in variants], atol=1e-4)


def test_both_matrix_back_ends_agree():
    variants = [Variant((5, 6, 7), (Edit("add", [1], vectors(1)),))]
    plain = adopt(tiny.module("gpt2"), fast_products=False)
    assert_allclose(all_logits(plain, variants).logits, all_logits(tiny.pair("gpt2")[1], variants).logits, atol=1e-5)


@pytest.mark.skipif(not products.available(torch.device("cpu"), torch.bfloat16), reason="needs an x86 CPU")
def test_a_widened_product_is_the_exact_one_rounded_once(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": False})
    monkeypatch.setattr(products, "_SLICE", 7 * 24)
    torch.manual_seed(0)
    rows, weight, bias = (torch.randint(-9, 10, shape).bfloat16() for shape in [(1, 5, 24), (30, 24), (30,)])
    exact = rows.double() @ weight.double().T + bias.double()
    assert torch.equal(products.linear(rows, weight, bias), exact.bfloat16())


@pytest.fixture
def poisoned():
    """Memory that was never written holds NaN."""
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


def test_decoding_reads_no_memory_that_it_has_not_written(poisoned):
    """Many clean twins stop at the edit. The few that follow them while decoding cannot go further."""
    plain, model = tiny.pair("llama")
    edit = Edit("add", [1], vectors(1))
    variants = [Variant((first, *range(20, 40)), (edit,)) for first in range(3, 8)]
    reading = model.read(variants, [[0]] * len(variants), generate=3)
    assert reading.generated.tolist() == [oracle.generate(plain, variant, 3) for variant in variants]
