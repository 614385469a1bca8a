"""What a careful user would write with other tools. Each peer takes the engine's variants and returns its results.

Every peer batches prompts of one length together, gives each row its own edit, and computes logits for the last token.
"""

import copy
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from itertools import takewhile

import numpy as np
import torch
from transformers.modeling_outputs import CausalLMOutputWithPast

from opclaims.engine.architecture import Architecture

# TransformerLens holds transformers at a version that has the older name.
CACHE = "cache" if "cache" in CausalLMOutputWithPast.__dataclass_fields__ else "past_key_values"
BATCH_TOKENS = {"cpu": 1024, "cuda": 16384}  # on a CPU, faster than half or twice as many
CACHED_ROWS = {"cpu": 64, "cuda": 256}  # the cache is copied for each row, so small batches are best


class Peer:
    """Batches the variants. A subclass runs one batch, in `read_batch` and `capture_batch`."""

    def __init__(self, module):
        self.device = module.device

    def read(self, variants, tokens, generate=0):
        logits, generated = np.zeros(np.shape(tokens), np.float32), np.zeros((len(variants), generate), np.int64)
        with torch.no_grad():
            for rows, ids, edit in self.batches(variants):
                whole, new = self.read_batch(ids, edit, generate)
                logits[rows] = (
                    whole.gather(1, torch.as_tensor(np.asarray(tokens)[rows], device=self.device)).float().cpu()
                )
                if generate:
                    generated[rows] = new.cpu()
        return logits, generated

    def capture(self, variants):
        """[component, layer, variant, width] at the last token."""
        with torch.no_grad():
            parts = [(rows, self.capture_batch(ids).float().cpu().numpy()) for rows, ids, _ in self.batches(variants)]
        order = np.argsort(np.concatenate([rows for rows, _ in parts]))
        return np.concatenate([states for _, states in parts], 2)[:, :, order]

    def batches(self, variants):
        for rows in self.plan(variants):
            for part in self.split(rows):
                chosen = [variants[row] for row in part]
                ids = torch.tensor([variant.prompt for variant in chosen], device=self.device)
                yield part, ids, RowEdits(chosen, self.device)

    def plan(self, variants):
        """The rows of each batch."""
        groups = defaultdict(list)
        for row, variant in enumerate(variants):
            groups[self.group(variant)].append(row)
        counts = {key: -(-len(rows) // self.batch_size(len(variants[rows[0]].prompt))) for key, rows in groups.items()}
        return [part for key, rows in groups.items() for part in np.array_split(rows, counts[key])]

    def split(self, rows):
        return [rows]

    def cost(self, work, rows):
        """A batch's share of the work, in tokens."""
        return len(rows) * (len(work.variants[rows[0]].prompt) + work.generate)

    def group(self, variant):
        return len(variant.prompt), *((edit.kind, edit.positions) for edit in variant.edits)

    def batch_size(self, length):
        return max(1, BATCH_TOKENS[self.device.type] // length)


class RowEdits:
    """One batch's edits: for each layer, the rows that it touches and their vectors."""

    def __init__(self, variants, device):
        found = defaultdict(list)
        for row, variant in enumerate(variants):
            for edit in variant.edits:
                self.kind, self.positions = edit.kind, edit.positions
                for layer, vector in zip(edit.layers, edit.vectors, strict=True):
                    found[layer].append((row, vector))
        self.layers = {
            layer: (
                torch.tensor([row for row, _ in members], device=device),
                torch.tensor(np.stack([vector for _, vector in members]), device=device),
            )
            for layer, members in sorted(found.items())
        }

    def apply(self, layer, hidden, step=0):
        """In place. After the first step of decoding, only an edit of every position applies."""
        rows, vectors = self.layers[layer]
        vectors = vectors.to(hidden.dtype)
        if self.positions is None:
            hidden.index_add_(0, rows, vectors[:, None].expand(-1, hidden.shape[1], -1))
        elif step == 0:
            [at] = self.positions
            hidden[rows, at] = vectors if self.kind == "replace" else hidden[rows, at] + vectors
        return hidden


def decode(forward, ids, steps):
    """The first logits, and `steps` greedy tokens from a `forward(ids, step)` that keeps its own cache."""
    first = forward(ids, 0)
    tokens = [first.argmax(-1, keepdim=True)] if steps else []
    for step in range(1, steps):
        tokens.append(forward(tokens[-1], step).argmax(-1, keepdim=True))
    return first, torch.cat(tokens, 1) if steps else None


class Hooks(Peer):
    """transformers with forward hooks, and its own cache for decoding."""

    name = "transformers hooks"

    def __init__(self, module):
        super().__init__(module)
        architecture = Architecture(module)
        self.module, self.blocks, self.writers = module, architecture.blocks, architecture.writers

    def read_batch(self, ids, edit, generate):
        ids, cache = self.start(ids)

        def forward(ids, step):
            nonlocal cache
            with self.edited(edit, step):
                output = self.module(input_ids=ids, **{CACHE: cache}, use_cache=generate > 1, logits_to_keep=1)
            cache = output[CACHE] if generate > 1 else None
            return output.logits[:, -1]

        return decode(forward, ids, generate)

    def capture_batch(self, ids):
        ids, cache = self.start(ids)
        found = [[], [], []]
        with ExitStack() as hooks:
            for block, writers in zip(self.blocks, self.writers, strict=True):
                for kept, site in zip(found, (block, *writers.values()), strict=True):
                    hooks.enter_context(site.register_forward_hook(self.keeper(kept)))
            self.module.get_decoder()(input_ids=ids, **{CACHE: cache}, use_cache=False)
        return torch.stack([torch.stack(kept) for kept in found])

    def start(self, ids):
        return ids, None

    @staticmethod
    def keeper(kept):
        return lambda _, __, output: kept.append((output[0] if isinstance(output, tuple) else output)[:, -1].clone())

    @contextmanager
    def edited(self, edit, step):
        with ExitStack() as hooks:
            for layer in edit.layers:
                hook = lambda _, __, hidden, layer=layer: edit.apply(layer, hidden, step)  # noqa: E731
                hooks.enter_context(self.blocks[layer].register_forward_hook(hook))
            yield


class CachedHooks(Hooks):
    """The same, reusing keys and values: of the common prefix for capture, and of each whole prompt for steering."""

    name = "hooks with a reused cache"

    @torch.no_grad()
    def __init__(self, module, work):
        """The common prefix is computed here, and so is not even timed."""
        super().__init__(module)
        self.steering, self.prompt = work.tokens is not None, None
        columns = zip(*(variant.prompt[:-1] for variant in work.variants), strict=False)
        prefix = [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)][:-1]
        self.shared = len(prefix)
        self.prefix = module.get_decoder()(input_ids=torch.tensor([prefix], device=self.device), use_cache=True)[CACHE]

    def group(self, variant):
        return variant.prompt if self.steering else len(variant.prompt)

    def batch_size(self, length):
        return 10**9 if self.steering else CACHED_ROWS[self.device.type]  # a prompt's variants are sampled together

    def split(self, rows):
        return np.array_split(rows, -(-len(rows) // CACHED_ROWS[self.device.type]))

    def cost(self, work, rows):
        return len(rows) * (1 if self.steering else len(work.variants[rows[0]].prompt) - self.shared)

    def start(self, ids):
        cache, done = self.prefix, self.shared
        if self.steering:
            if self.prompt != ids[0].tolist():
                self.prompt, self.own = ids[0].tolist(), copy.deepcopy(self.prefix)
                self.module.get_decoder()(input_ids=ids[:1, done:-1], **{CACHE: self.own}, use_cache=True)
            cache, done = self.own, ids.shape[1] - 1
        cache = copy.deepcopy(cache)
        for layer in cache.layers:  # views: appending the new keys makes the only copy
            layer.keys, layer.values = (part.expand(len(ids), -1, -1, -1) for part in (layer.keys, layer.values))
        return ids[:, done:], cache
