"""The slow, obvious way: one prompt at a time, with hooks, no cache and nothing shared with the engine."""

import contextlib

import torch


def _sites(module, layer, components):
    depth = module.config.get_text_config().num_hidden_layers
    block = next(at for at in module.modules() if isinstance(at, torch.nn.ModuleList) and len(at) == depth)[layer]
    if not components:
        return {"residual": block}
    if module.config.model_type == "gpt2":
        return {"attention": block.attn, "mlp": block.mlp, "residual": block}
    if module.config.model_type.startswith("gemma"):
        return {"attention": block.post_attention_layernorm, "mlp": block.post_feedforward_layernorm, "residual": block}
    return {"attention": block.self_attn, "mlp": block.mlp, "residual": block}


@torch.no_grad()
def forward(module, variant, extra=(), components=True):
    """Logits [position, vocabulary] and states {(component, layer): [position, width]}."""
    prompt, edits = variant
    states = {}

    def hook(component, layer):
        def apply(_, __, output):
            whole = (output[0] if isinstance(output, tuple) else output).contiguous().clone()
            hidden = whole[0] if module.config.model_type == "gemma3n_text" else whole.flatten(2)
            hidden = hidden[:, -len(prompt) - len(extra) :]
            for edit in edits:
                if edit.component == component and layer in edit.layers:
                    vector = torch.tensor(edit.vectors[edit.layers.index(layer)]).to(hidden)
                    where = slice(None) if edit.positions is None else list({at % len(prompt) for at in edit.positions})
                    hidden[0, where] = hidden[0, where] + vector if edit.kind == "add" else vector
            states[component, layer] = hidden[0].float().cpu()
            return (whole, *output[1:]) if isinstance(output, tuple) else whole

        return apply

    with contextlib.ExitStack() as hooks:
        for layer in range(module.config.get_text_config().num_hidden_layers):
            for component, site in _sites(module, layer, components).items():
                hooks.enter_context(site.register_forward_hook(hook(component, layer)))
        ids = torch.tensor([[*prompt, *extra]], device=module.device)
        return module(input_ids=ids, use_cache=False).logits[0].float().cpu(), states


def logits(module, variant, extra=()):
    return forward(module, variant, extra)[0]


def generate(module, variant, steps):
    tokens = []
    for _ in range(steps):
        tokens.append(int(logits(module, variant, tokens)[-1].argmax()))
    return tokens


def divergences(module, variant):
    before = logits(module, (variant[0], ())).log_softmax(-1)
    return (before.exp() * (before - logits(module, variant).log_softmax(-1))).sum(-1)
