"""nnsight and TransformerLens as peers. Neither is a dependency: install them to include them."""

import torch

from peers import CACHE, Peer, decode


class Nnsight(Peer):
    """One trace a step, on the transformers model and its cache."""

    name = "nnsight"

    def __init__(self, module, tokenizer):
        from nnsight import NNsight

        super().__init__(module)
        self.model = NNsight(module)

    def read_batch(self, ids, edit, generate):
        model, cache = self.model, None

        def forward(ids, step):
            nonlocal cache
            with model.trace(input_ids=ids, **{CACHE: cache}, use_cache=generate > 1, logits_to_keep=1):
                for layer in edit.layers:
                    edit.apply(layer, model.model.layers[layer].output, step)
                output = model.output.save()
            cache = output[CACHE] if generate > 1 else None
            return output.logits[:, -1]

        return decode(forward, ids, generate)

    def capture_batch(self, ids):
        model = self.model
        with model.trace(input_ids=ids, use_cache=False, logits_to_keep=1) as tracer:
            found = [].save()
            for block in model.model.layers:
                attention, mlp = block.self_attn.output[0][:, -1].clone(), block.mlp.output[:, -1].clone()
                found.append(torch.stack([block.output[:, -1], attention, mlp]))
            tracer.stop()
        return torch.stack(list(found), 1)


class TransformerLens(Peer):
    """Its bridge to the transformers model, which leaves the weights as they are."""

    name = "TransformerLens"

    def __init__(self, module, tokenizer):
        from transformer_lens.model_bridge import TransformerBridge

        super().__init__(module)
        name = module.config.name_or_path
        self.model = TransformerBridge.boot_transformers(name, hf_model=module, tokenizer=tokenizer, dtype=module.dtype)

    def read_batch(self, ids, edit, generate):
        model, cache = self.model, None

        def forward(ids, step):
            nonlocal cache
            hooks = [
                (f"blocks.{layer}.hook_out", lambda hidden, hook, layer=layer: edit.apply(layer, hidden, step))
                for layer in edit.layers
            ]
            with model.hooks(fwd_hooks=hooks):
                output = model.original_model(input_ids=ids, **{CACHE: cache}, use_cache=generate > 1, logits_to_keep=1)
            cache = output[CACHE] if generate > 1 else None
            return output.logits[:, -1]

        return decode(forward, ids, generate)

    def capture_batch(self, ids):
        found, layers = {}, range(self.model.cfg.n_layers)
        names = [[f"blocks.{layer}.{site}hook_out" for layer in layers] for site in ("", "attn.", "mlp.")]
        hooks = [
            (name, lambda states, hook, name=name: found.update({name: states[:, -1].clone()}))
            for row in names
            for name in row
        ]
        with self.model.hooks(fwd_hooks=hooks):
            self.model.original_model(input_ids=ids, use_cache=False, logits_to_keep=1)
        return torch.stack([torch.stack([found[name] for name in row]) for row in names])
