"""Time the engine beside its peers on the same variants, and check that the results are equal.

A peer that would take over --seconds runs a sample of its own batches, and its time is scaled up by their share.
"""

import argparse
import copy
import importlib.util
import time
from contextlib import ExitStack
from functools import partial
from importlib.metadata import version
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import torch
from transformers import AutoTokenizer

from opclaims.catalog.subject import Subject
from opclaims.engine import devices
from opclaims.engine.adoption import adopt
from opclaims.engine.attention import trusted_kernels
from opclaims.engine.checkpoint import TOKENIZER_FILES, locate
from opclaims.engine.load import load_module
from opclaims.errors import OpclaimsError
from opclaims.results.models import DEFAULT_MODEL
from opclaims.stimuli.domains import grid_domain, nli_domain
from other_tools import Nnsight, TransformerLens
from peers import CachedHooks, Hooks
from shapes import SHAPES, with_random_weights
from workloads import WORKLOADS

TOLERANCE = {"float32": 1e-3, "bfloat16": 0.1}  # root-mean-square difference, as a share of the values' own size
OTHER_TOOLS = {"nnsight": Nnsight, "transformer_lens": TransformerLens}


def timed(work, least_seconds=2.0):
    """The result and the best time, of as many runs as fit in `least_seconds`."""
    times = []
    while sum(times) < least_seconds:
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    return result, min(times)


def time_peer(peer, work, seconds):
    """The rows that it ran, their results, and the time that all the rows would take."""
    batches = peer.plan(work.variants)
    sizes = np.array([peer.cost(work, rows) for rows in batches])
    order = np.random.default_rng(0).permutation(len(batches))
    work.part([0]).on_peer(peer)  # warms up
    chosen, rows = order[:1], batches[order[0]]
    result, spent = timed(partial(work.part(rows).on_peer, peer), 1e-9)
    if (count := np.searchsorted(sizes[order].cumsum(), seconds / spent * sizes[order[0]])) > 1:
        chosen = order[:count]
        rows = np.sort(np.concatenate([batches[index] for index in chosen]))
        result, spent = timed(partial(work.part(rows).on_peer, peer))
    return rows, result, spent * sizes.sum() / sizes[chosen].sum()


def sampled(work, share):
    """Four evenly spaced stretches of the work. The engine shares less across them, so this favours the peers."""
    if share >= 1 or len(work.variants) <= 512:
        return work
    quarters = np.array_split(np.arange(len(work.variants)), 4)
    return work.part(np.concatenate([rows[: round(share * len(rows))] for rows in quarters]))


def check_equal(work, ours, rows, theirs, dtype, trained):
    if work.tokens is None:
        ours = ours[:, :, rows]
    else:
        same_text = np.mean((ours[1][rows] == theirs[1]).all(1))
        if same_text < (0.995 if dtype == "float32" else 0.7 if trained else 0.3):  # near-ties
            raise SystemExit(f"only {same_text:.1%} of the generations are equal")
        ours, theirs = ours[0][rows], theirs[0]
    if (error := np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)) > TOLERANCE[dtype]:
        raise SystemExit(f"the results differ by {error:.2%}")


def matrix_work(model, work):
    """The engine's result, its time, and the floating-point operations in its products with the weights."""
    operations, head = [], model.architecture.head.weight

    def count(_, inputs, product):
        operations.append(2 * product.numel() * inputs[0].shape[-1])

    layers = [
        part for block in model.architecture.blocks for name, part in block.named_modules() if name.endswith("proj")
    ]
    with ExitStack() as undo:
        for layer in layers:
            undo.enter_context(layer.register_forward_hook(count))
        whole = undo.enter_context(mock.patch.object(model.head, "whole", wraps=model.head.whole))
        began = time.perf_counter()
        result = work.on_engine(model)
        seconds = time.perf_counter() - began
    if seconds < 2:
        _, seconds = timed(partial(work.on_engine, model))
    return result, seconds, sum(operations) + sum(2 * len(call.args[0]) * head.numel() for call in whole.call_args_list)


def peak_rate(model):
    """Operations a second in the model's own largest product, on a full chunk."""
    architecture = model.architecture
    layer = next(part for name, part in architecture.blocks[0].named_modules() if name.endswith("up_proj"))
    rows = torch.randn(model.budget.chunk_size, model.width, dtype=architecture.dtype, device=architecture.device)

    def multiply():
        product = layer(rows)
        product[0, 0].item()  # which waits for a GPU
        return product

    with torch.inference_mode():
        product, seconds = timed(multiply, 1.0)
    return 2 * product.numel() * model.width / seconds


def sharing_weights(module):
    """A copy with its own parameters on the same memory.

    The engine freezes its parameters. Frozen ones would slow the peers: torch then applies the head row by row.
    """
    return copy.deepcopy(module, {id(weight): torch.nn.Parameter(weight.data) for weight in module.parameters()})


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    parser.add_argument("--model", default=DEFAULT_MODEL, help="of Llama's layout, or one of the papers'")
    parser.add_argument("--shape", choices=SHAPES, help="random weights of this shape, with --model's tokenizer")
    parser.add_argument("--device", help="cpu, cuda or cuda:N (default: a GPU if there is one)")
    parser.add_argument("--dtype", choices=TOLERANCE, help="(default: as a run chooses)")
    parser.add_argument("--domain", default="countries")
    parser.add_argument("--nli-data", type=Path)
    parser.add_argument("--seconds", type=float, default=8, help="for each peer on each workload")
    parser.add_argument("--share", type=float, default=1, help="time only this share of each large workload")
    options = parser.parse_args(arguments)

    device, dtype = devices.choose(options.device, options.dtype)
    if options.shape:
        checkpoint, loaded = locate(options.model, TOKENIZER_FILES), with_random_weights(options.shape, dtype, device)
    else:
        checkpoint = locate(options.model)
        loaded = load_module(checkpoint.folder, dtype, device).to(device)
    module = partial(sharing_weights, loaded)
    model, plain = adopt(module()), adopt(module(), fast_products=False)
    shared, words = module(), AutoTokenizer.from_pretrained(checkpoint.folder)
    installed = [name for name in OTHER_TOOLS if importlib.util.find_spec(name)]
    peers = [Hooks(shared), *(OTHER_TOOLS[name](module(), words) for name in installed)]
    subject = Subject(lambda: model, checkpoint.load_tokenizer)
    grid, task, peak = grid_domain(options.domain).stimuli, nli_domain(options.nli_data).stimuli, peak_rate(model)
    print(
        options.shape or options.model, dtype, devices.describe(device), f"{torch.get_num_threads()} threads", sep=", "
    )
    print(*(f"{name} {version(name)}" for name in ("torch", "transformers", *installed)), sep=", ")
    print(f"measured matrix-product rate: {peak / 1e9:.0f} GFLOP/s")

    table = {}
    for name in options.workloads:
        work = sampled(WORKLOADS[name](subject, grid, task), options.share)
        ours, seconds, operations = matrix_work(model, work)
        _, unaided = timed(partial(work.on_engine, plain))
        times = {}
        for peer in [*peers, CachedHooks(shared, work)] if name in ("capture", "steering") else peers:
            with trusted_kernels():  # cuDNN's would plan anew for each of a peer's shapes too
                rows, theirs, times[peer.name] = time_peer(peer, work, options.seconds)
            check_equal(work, ours, rows, theirs, dtype, trained=not options.shape)
        best = min(times.values())
        table[name] = {
            "variants": len(work.variants),
            "GFLOP": operations / 1e9,
            "engine, s": seconds,
            "share of the rate": operations / seconds / peak,
            "gain from the back end": unaided / seconds,
            "engine alone against the best peer": best / unaided,
            "against the best peer": best / seconds,
            **{f"against {peer}": spent / seconds for peer, spent in times.items()},
        }
        print(f"{name}: {best / seconds:.1f} times the best peer", flush=True)
    print(pd.DataFrame(table).round(2).to_string(na_rep=""))


if __name__ == "__main__":
    try:
        main()
    except OpclaimsError as error:
        raise SystemExit(str(error)) from None
