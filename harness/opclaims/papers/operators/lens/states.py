"""What the lenses do to states: the positive control, the concept plane and the readout geometry."""

from functools import partial

import numpy as np
import pandas as pd

from opclaims.analysis.bootstrap import bounded, item_interval
from opclaims.analysis.factorization import directions
from opclaims.analysis.geometry import cosines, unit
from opclaims.analysis.resampling import Resampler, quotient
from opclaims.catalog.subject import Measurement, Subject
from opclaims.engine.edits import Variant
from opclaims.engine.jacobian import SKIPPED
from opclaims.kinds import MARGIN, SHARE
from opclaims.papers.operators.lens.lenses import Lenses
from opclaims.stimuli.grid import Grid
from opclaims.stimuli.guard import TokenizedGrid
from opclaims.terms import Scale

_PLANE_PROMPT, _PLANE_WORDS = "Fact: The currency used in the country shaped like a boot is", ("Italy", "euro")
_RANDOM_PLANES = 20


def lens_fit(subject: Subject, grid: Grid, scale: Scale, lens_text: list[str]) -> Measurement:
    """The cosine of each lens's output with the real last state, on held-out passages. A lens has no bias, so each
    passage's mean is taken from both."""
    lenses, tables = Lenses(subject, scale, lens_text), []
    for index, passage in enumerate(lenses.held_out):
        prefixes = [passage[: end + 1] for end in range(SKIPPED, len(passage) - 1)]
        [[last]] = lenses.model.capture([Variant(prefix) for prefix in prefixes], [lenses.model.depth - 1])
        similarity = {
            name: (unit(states - states.mean(1, keepdims=True)) * unit(last - last.mean(0))).sum(-1).mean(1)
            for name, states in lenses.states(prefixes, ("jacobian", "logit", "random")).items()
        }
        tables.append(pd.DataFrame({"passage": index, "layer": lenses.layers, **similarity}))
    rows = pd.concat(tables, ignore_index=True)
    gains = (rows.jacobian - rows.logit).groupby(rows.passage).mean()
    gain = SHARE(
        "the fitted lens's gain in cosine with the last state", Resampler(subject.seed).mean(gains, gains.index)
    )
    curves = rows.drop(columns="passage").groupby("layer").mean().to_dict("list")
    summary = {
        "cosine_by_layer": SHARE.exact("each lens's cosine with the last state, at each layer", curves),
        "gain": bounded(gain, item_interval(gains.to_numpy())),
    }
    return Measurement(rows, summary)


def lens_plane(subject: Subject, grid: Grid, scale: Scale, lens_text: list[str]) -> Measurement:
    """The length of one prompt's path through the layers, in the plane of two tokens' output embeddings."""
    lenses = Lenses(subject, scale, lens_text)
    paths = lenses.states(lenses.tokenizer.encode([_PLANE_PROMPT]))
    steps = {name: np.diff(lenses.vocabulary.normed(states[:, 0]), axis=0) for name, states in paths.items()}
    random, size = np.random.default_rng(subject.seed), lenses.model.architecture.vocabulary
    pairs = [lenses.first_tokens([_PLANE_PROMPT] * 2, _PLANE_WORDS)]
    pairs += [random.choice(size, 2, replace=False).tolist() for _ in range(_RANDOM_PLANES)]
    planes = np.linalg.qr(lenses.model.head.rows(np.array(pairs)).swapaxes(1, 2)).Q
    rows = pd.DataFrame({name: np.linalg.norm(own @ planes, axis=-1).sum(1) for name, own in steps.items()})
    concept, others = rows.iloc[0], Resampler(subject.seed).mean(rows[["jacobian", "logit"]][1:], rows.index[1:])
    words = "the Jacobian lens's path over the logit lens's"
    summary = {
        "concept_ratio": MARGIN.exact(f"{words}, in the concept's plane", concept.jacobian / concept.logit),
        "random_ratio": MARGIN(f"{words}, in random planes", quotient(*others.T)),
    }
    return Measurement(rows.assign(plane=["concept"] + ["random"] * _RANDOM_PLANES), summary)


def lens_geometry(subject: Subject, grid: Grid, scale: Scale, lens_text: list[str]) -> Measurement:
    """The mean absolute cosine between operators, in each lens's logits averaged over the band."""
    lenses, tokens = Lenses(subject, scale, lens_text), TokenizedGrid(grid, subject.tokenizer)
    above, found, summary = np.triu_indices(len(tokens.operators), 1), {}, {}

    def alike(grid: np.ndarray, kept: np.ndarray) -> float:
        return float(np.abs(cosines(directions(grid[kept]))[above]).mean())

    for name, states in lenses.states(tokens.asked).items():
        summed = sum(lenses.vocabulary.lens(layer) for layer in states[lenses.bands["workspace"]])
        logits = tokens.in_grid(np.asarray(summed))
        found[name] = cosines(directions(logits))[above]
        draws = Resampler(subject.seed).jackknife(partial(alike, logits), tokens.operands)
        summary[name] = SHARE(f"the operators' mean absolute cosine under the {name} lens", draws)
    first, second = (np.array(tokens.operators)[side] for side in above)
    return Measurement(pd.DataFrame({"first": first, "second": second, **found}), summary)
