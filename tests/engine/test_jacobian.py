import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import tiny
from opclaims.engine.edits import Variant
from opclaims.engine.jacobian import SKIPPED, jacobians

PROMPT = tuple(np.random.default_rng(0).integers(3, 90, SKIPPED + 4).tolist())


def by_definition(module, layer):
    """The whole Jacobian, position by position: targets summed, sources averaged."""
    decoder = module.get_decoder()
    blocks = decoder.h if hasattr(decoder, "h") else decoder.layers

    def last_state(change):
        kept = []
        with (
            blocks[layer].register_forward_hook(lambda _, __, hidden: hidden + change),
            blocks[-1].register_forward_hook(lambda _, __, hidden: kept.append(hidden)),
        ):
            module(input_ids=torch.tensor([PROMPT]), use_cache=False)
        return kept[0][0, SKIPPED:-1]

    whole = torch.autograd.functional.jacobian(last_state, torch.zeros(len(PROMPT), tiny.WIDTH))
    return whole[:, :, SKIPPED:-1].sum(0).mean(1)


@pytest.mark.parametrize("name", tiny.ARCHITECTURES)
def test_the_fitted_lens_equals_autograds_jacobian(name):
    plain, model = tiny.pair(name, chunk_size=5 * len(PROMPT))  # five copies do not divide the width
    before = model.read([Variant(PROMPT)], [[5, 6]]).logits

    found = jacobians(model, PROMPT, [0, 2])

    assert_allclose(found, [by_definition(plain, layer) for layer in (0, 2)], atol=1e-4)
    model.forget()
    assert_allclose(model.read([Variant(PROMPT)], [[5, 6]]).logits, before)
