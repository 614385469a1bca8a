"""The engine on a pretend GPU, which has a real one's rules and memory but not its kernels."""

import copy
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import side_by_side
import tiny
from opclaims.engine import devices
from opclaims.engine.adoption import adopt
from opclaims.engine.attribution import Unembedding
from opclaims.engine.budget import WORKING_BYTES
from opclaims.engine.checkpoint import locate
from opclaims.engine.edits import Edit, Variant
from opclaims.engine.jacobian import jacobians
from opclaims.engine.model import Model
from opclaims.errors import ModelError
from opclaims.papers.operators import bands
from opclaims.terms import COMPONENTS
from pretend_gpu import PretendGpu
from shapes import SHAPES, with_random_weights

PASSAGE = tuple(range(3, 27))


@pytest.mark.parametrize(
    "mistake",
    [
        lambda there: there + torch.ones(3),
        lambda there: torch.cat([there, there.to("cuda:1")]),
        lambda there: torch.ones(3)[there.long()],
        lambda there: (2 * there)[1:].numpy(),
        lambda there: np.asarray(there),
    ],
)
def test_the_pretend_device_refuses_what_a_real_one_does(mistake):
    with PretendGpu():
        there = torch.ones(3, device="cuda")
        assert (there[[0, 1]] * torch.tensor(2)).cpu().numpy().tolist() == [2, 2]
        with pytest.raises((RuntimeError, TypeError), match=r"different devices|on a GPU"):
            mistake(there)


def every_readout(model):
    random, places = np.random.default_rng(0), (None, [-2])
    edits = [
        Edit(kind, [1, 2], random.standard_normal((2, tiny.WIDTH)), place, component)
        for kind, place, component in zip(("add", "replace") * 3, places * 3, COMPONENTS * 2, strict=True)
    ]
    variants = [Variant((*PASSAGE[:6], last), (edit,)) for edit in edits for last in (3, 4)]
    reading = model.read(variants, [[1, 2, 3]] * len(variants), rank=True, divergence=True, generate=3)
    states, unembedding = model.capture(variants, range(tiny.DEPTH), COMPONENTS), Unembedding(model, [4, 5])
    scores = model.log_probabilities(variants, [(3, 4)] * len(variants))
    lenses = [unembedding.lens(states[0]), jacobians(model, PASSAGE, [0, 2])]
    return [*vars(reading).values(), states, scores, *model.divergences(variants), *lenses]


@pytest.mark.parametrize("hooked", [False, True], ids=["tree", "plain"])
@pytest.mark.parametrize("name", tiny.ARCHITECTURES)
def test_every_readout_equals_the_cpus_and_none_may_use_cudnn(name, hooked):
    plain, on_cpu = tiny.pair(name)
    expected, module = every_readout(on_cpu), copy.deepcopy(plain)
    module.set_attn_implementation("eager" if name == "gemma2" else "sdpa")
    if hooked:
        module.register_forward_hook(lambda *_: None)
    with PretendGpu() as gpu:
        found = every_readout(adopt(module.to("cuda:1"), borrowed=hooked))
    for ours, theirs in zip(found, expected, strict=True):
        assert_allclose(ours, theirs, atol=2e-4, rtol=1e-4)
    assert gpu.cudnn_allowed == (set() if name == "gemma2" else {False})


def test_the_lens_takes_fewer_copies_of_a_prompt_when_memory_runs_out():
    expected = jacobians(tiny.pair("llama")[1], PASSAGE, [0, 2])
    with PretendGpu() as gpu:
        model = adopt(tiny.module("llama").cuda())
        jacobians(model, PASSAGE, [0, 2])
        gpu.memory = gpu.used + (gpu.peak - gpu.used) / 4
        assert_allclose(jacobians(model, PASSAGE, [0, 2]), expected, atol=1e-4)


def test_weights_that_fit_the_gpu_and_not_the_host_are_refused(saved_model):
    host = mock.patch("psutil.virtual_memory", return_value=SimpleNamespace(total=1000))
    with PretendGpu(), host, pytest.raises(ModelError, match="the host"):
        devices.check_loadable(locate(str(saved_model)), "cuda:0", "bfloat16")


def test_the_benchmark_runs_there_and_finds_the_engine_equal_to_plain_hooks(saved_model, capsys):
    once = mock.patch.object(side_by_side, "timed", lambda work, *_: (work(), 1.0))
    with PretendGpu(), once:
        options = ["--device=cuda", "--dtype=float32", "--share=0.02", "--seconds=1", f"--model={saved_model}"]
        side_by_side.main(["swap", "ladder", "capture", "steering", *options])
    assert capsys.readouterr().out.count("times the best peer") == 4


def largest_calls(model):
    """Each fills a batch: a ladder with decoding, off-task prose, an NLI capture and a steering sweep."""
    random, band = np.random.default_rng(0), bands.band(model.depth)
    patches = [Edit("replace", band, np.full((len(band), model.width), at), [-1]) for at in range(300)]
    ladder = [Variant((5, 6, 7, 8 + at, 9), (patch,)) for at in range(8) for patch in patches]
    model.read(ladder, np.ones((len(ladder), 13), int), rank=True, divergence=True, generate=2)
    everywhere = Edit("add", band, np.ones((len(band), model.width)))
    model.divergences([Variant(tuple(row), (everywhere,)) for row in random.integers(999, size=(36, 64)).tolist()])
    prompts = [(*range(300), *row) for row in random.integers(999, size=(360, 30)).tolist()]
    model.capture(list(map(Variant, prompts)), [model.depth - 1], COMPONENTS)
    pushes = [Edit("add", [model.depth - 2], np.full((1, model.width), at), [-1]) for at in range(756)]
    sweep = [Variant(prompt, (push,)) for prompt in prompts[:50] for push in pushes]
    model.read(sweep, np.ones((len(sweep), 3), int))


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.long
def test_the_papers_models_need_4_gb_beside_their_weights_and_40_in_all_for_the_lens(name):
    with PretendGpu(memory=1e12, hollow=True) as gpu:
        model = Model(gpu.hold(with_random_weights(name, "bfloat16", "meta")))
        weights = gpu.used
        largest_calls(model)
        assert 1e9 < gpu.peak - weights < WORKING_BYTES
        with mock.patch("torch.autograd.grad", side_effect=InterruptedError), pytest.raises(InterruptedError):
            jacobians(model, tuple(range(128)), bands.sampled(model.depth))
        assert gpu.peak < 40e9 - WORKING_BYTES
