"""What can be read from each lens's logits: a hidden entity, a word's form, and a noun's number."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from opclaims.analysis.resampling import Draws, Resampler
from opclaims.catalog.subject import Measurement, Subject
from opclaims.engine.attribution import Unembedding
from opclaims.engine.edits import Variant
from opclaims.kinds import COUNT, MARGIN, RATE, about
from opclaims.papers.operators.lens.lenses import Lenses
from opclaims.papers.operators.lens.stimuli import LensStimuli
from opclaims.stimuli.grid import Grid
from opclaims.stimuli.templates import fill
from opclaims.terms import Scale, Summary

_VERBS = ("is", "are", "was", "were", "has", "have", "do", "does")


def lens_bridges(
    subject: Subject, grid: Grid, scale: Scale, lens_text: list[str], lens_stimuli: LensStimuli
) -> Measurement:
    """Each hidden entity's best rank over the layers. `permuted` is the fitted lens with its vocabulary shuffled."""
    lenses, items = Lenses(subject, scale, lens_text), lens_stimuli.bridges
    rows = pd.DataFrame(
        {"item": at, "prompt": each.prompt, "hidden": word} for at, each in enumerate(items) for word in each.hidden
    )
    tokens = np.array(lenses.first_tokens(rows.prompt.tolist(), rows.hidden.tolist()))
    states = lenses.states(lenses.tokenizer.encode(rows.prompt.tolist()), ("jacobian", "logit", "random"))
    shuffled = np.random.default_rng(subject.seed).permutation(lenses.model.architecture.vocabulary)[tokens]
    readings = {name: (own, tokens) for name, own in states.items()} | {"permuted": (states["jacobian"], shuffled)}
    summary, over = {}, Resampler(subject.seed)
    for name, (layers, wanted) in readings.items():
        by_layer = (lenses.vocabulary.lens(layer) for layer in layers)
        rows[name] = np.min(
            [(logits > np.take_along_axis(logits, wanted[:, None], 1)).sum(1) for logits in by_layer], 0
        )
        found = {k: (rows[name] < k).groupby(rows["item"]).mean() for k in (1, 5, 10)}
        summary[name] = {
            f"pass_rate_at_{k}": RATE(
                f"the {name} lens has a hidden entity in its top {k}", over.rate(hits, hits.index)
            )
            for k, hits in found.items()
        }
    return Measurement(rows, summary)


def lens_forms(
    subject: Subject, grid: Grid, scale: Scale, lens_text: list[str], lens_stimuli: LensStimuli
) -> Measurement:
    """On items that the model gets right: (right - wrong) / (|right| + |wrong|), at its best layer in each band."""
    lenses, rows = Lenses(subject, scale, lens_text), pd.DataFrame(map(dict, lens_stimuli.forms))
    prompts = lenses.tokenizer.encode(rows.prompt.tolist())
    tokens = np.stack(
        [lenses.first_tokens(rows.prompt.tolist(), rows[side].tolist()) for side in ("right", "wrong")], 1
    )
    rows["kept"] = lenses.model.read([Variant(prompt) for prompt in prompts], tokens).margins > 0
    summary: Summary = {"items_kept": COUNT.exact("items that the model gets right", rows.kept.sum())}
    kept = np.flatnonzero(rows.kept)
    for name, states in lenses.states(prompts).items():
        logits = np.stack(
            [Unembedding(lenses.model, own.tolist()).lens(states[:, at]) for at, own in enumerate(tokens)]
        )
        lead = (logits[..., 0] - logits[..., 1]) / np.abs(logits).sum(-1)
        best = {band: lead[:, members].max(1) for band, members in lenses.bands.items()}
        rows = rows.assign(**{f"{name}_{band}": values for band, values in best.items()})
        if len(kept):
            leads = {band: Resampler(subject.seed).mean(values[kept], kept) for band, values in best.items()}
            summary[name] = {
                band: MARGIN(f"the right form's lead under the {name} lens, {band}", lead)
                for band, lead in leads.items()
            }
    return Measurement(rows, summary)


def lens_number(
    subject: Subject, grid: Grid, scale: Scale, lens_text: list[str], lens_stimuli: LensStimuli
) -> Measurement:
    """A probe for singular or plural on a few lens logits, with folds that hold whole nouns out."""
    lenses = Lenses(subject, scale, lens_text)
    items = pd.DataFrame(
        {"noun": noun, "plural": plural, "prompt": fill(frame, {"noun": noun + "s" * plural})}
        for noun in lens_stimuli.nouns
        for frame in lens_stimuli.frames
        for plural in (False, True)
    )
    words = [f" {word}" for word in (*_VERBS, *(noun + ending for noun in lens_stimuli.nouns for ending in ("", "s")))]
    single = [ids[0] for ids in lenses.tokenizer.continuations(["the"] * len(words), words) if len(ids) == 1]
    unembedding, records = Unembedding(lenses.model, single), []
    shuffled, over = np.random.default_rng(subject.seed).permutation(items.plural), Resampler(subject.seed)
    summary: Summary = {}
    for name, states in lenses.states(
        lenses.tokenizer.encode(items.prompt.tolist()), ("jacobian", "logit", "random")
    ).items():
        for band, members in lenses.bands.items():
            features = unembedding.lens(states[members]).mean(0)
            real, control = (_auc(features, labels, items, over) for labels in (items.plural, shuffled))
            records.append({"lens": name, "band": band, "auc": real[0], "auc_over_shuffled": real[0] - control[0]})
            figures = {"auc": RATE("AUC", real), "auc_over_shuffled": RATE("AUC over shuffled labels", real - control)}
            summary.setdefault(name, {})[band] = about(f"number from the {name} lens, {band}", figures)
    return Measurement(pd.DataFrame(records), summary)


def _auc(features: np.ndarray, training_labels: np.ndarray, items: pd.DataFrame, over: Resampler) -> Draws:
    """This penalty makes the loss the mean cross-entropy plus the squared weight norm over n."""
    probe = make_pipeline(StandardScaler(), LogisticRegression(alpha=2, max_iter=1000))
    folds = GroupKFold(5, shuffle=True, random_state=0)
    scores = cross_val_predict(
        probe, features, training_labels, groups=items.noun, cv=folds, method="decision_function"
    )
    return over.jackknife(lambda kept: roc_auc_score(items.plural[kept], scores[kept]), items.noun).clip(0, 1)
