"""Controls for decoding: can the operation be told without the model, or without the edit?"""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd
from sklearn.feature_extraction import DictVectorizer

from opclaims.analysis import probes
from opclaims.analysis.bootstrap import bounded, item_interval
from opclaims.analysis.parallel import in_parallel
from opclaims.catalog.subject import Measurement, Subject
from opclaims.errors import DataError
from opclaims.kinds import PLACE, RATE, about, redefined
from opclaims.papers.nli.activations import Activations
from opclaims.papers.nli.crossed import on_crossed
from opclaims.papers.nli.decoding import FOLDS
from opclaims.stimuli.nli import NliTask, Pair
from opclaims.terms import Scale, Summary

_SPLITS = {
    "by_premise": "on new premises",
    "crossed": "on the crossed set",
    "new_substitutions": "on new substitutions",
}
_EVIDENCE = {
    "model": "the residual stream's differences",
    "words": "the changed words",
    "all_words": "all the words",
    "clean": "the clean state",
    "lengths": "the sentences' lengths",
}


def shortcuts(
    subject: Subject, task: NliTask, scale: Scale, decoding: Summary, crossed: tuple[Pair, ...]
) -> Measurement:
    """At the residual stream's best layer. The crossed set puts the same sentences under every operation."""
    layer, data = decoding["residual"]["layer"], Activations(subject, task)
    crossing = on_crossed(subject, task, scale, crossed)
    splits = {"by_premise": (data, data.folds(FOLDS)), "crossed": (crossing, crossing.folds(FOLDS))}
    if task.features["spans"]:
        with suppress(DataError):  # an operation with one substitution has none to hold out, and its claim says so
            splits["new_substitutions"] = data, data.folds(FOLDS, by_substitution=True)
    tables = {name: _decoders(own, layer, folds) for name, (own, folds) in splits.items()}
    summary: Summary = {
        name: about(_SPLITS[name], _accuracies(splits[name][0], rows), layer) for name, rows in tables.items()
    }
    summary["crossed"] = redefined("0.2.0", summary["crossed"])
    summary["layer"] = PLACE.exact("the residual stream's best layer", layer)
    return Measurement(pd.concat(tables, names=["split"]).reset_index(level=0), summary)


def _accuracies(data: Activations, rows: pd.DataFrame) -> Summary:
    """Where every operation has the same clean state, rounding decides what a probe makes of it."""
    kinds = {"clean": PLACE} if len(set(data.clean)) * len(data.names) <= len(data.clean) else {}
    summary: Summary = {}
    for name, words in _EVIDENCE.items():
        kind, gains = kinds.get(name, RATE), (1.0 * rows.model - rows[name]).to_numpy()
        summary[f"{name}_accuracy"] = kind(f"accuracy from {words}", data.over.rate(rows[name], refitted=True))
        if name not in ("model", "lengths"):
            lead = kind(f"the differences' lead in accuracy over {words}", data.over.difference(gains, refitted=True))
            summary[f"accuracy_over_{name}"] = bounded(lead, item_interval(gains))
    return summary


def _decoders(data: Activations, layer: int, folds: np.ndarray) -> pd.DataFrame:
    """Which pairs each kind of evidence classifies rightly."""
    pairs = data.task.pairs
    sizes = np.array([[len(_words(text)) for text in (pair.premise, pair.clean, pair.corrupted)] for pair in pairs])
    states = [data.deltas("residual", layer), data.read(f"clean/{layer}")]
    model, clean = in_parallel(lambda own: probes.subspace_features(own, data.operations, folds), states)
    evidence = {
        "model": model,
        "words": _bags(map(_changed_words, pairs), folds),
        "all_words": _bags((_changed_words(pair) | _context(pair) for pair in pairs), folds),
        "clean": clean,
        "lengths": probes.fixed(folds, sizes),
    }
    right = {name: probes.correct(features, data.operations) for name, features in evidence.items()}
    return pd.DataFrame({"id": [pair.id for pair in pairs], **right})


def _bags(counts: Iterable[dict[str, int]], folds: np.ndarray) -> list[probes.Fold]:
    words = DictVectorizer().fit_transform(counts)
    return [probes.Fold(folds == fold, words) for fold in np.unique(folds)]


def _context(pair: Pair) -> dict[str, int]:
    """The words that the edit leaves alone, which the model sees too."""
    return Counter(_words(pair.premise)) + (Counter(_words(pair.clean)) & Counter(_words(pair.corrupted)))


def _changed_words(pair: Pair) -> dict[str, int]:
    """Added and removed words are separate features, or "all > none" and "none > all" would cancel."""
    clean, corrupted = Counter(_words(pair.clean)), Counter(_words(pair.corrupted))
    sides = {"+": corrupted - clean, "-": clean - corrupted}
    return {sign + word: count for sign, words in sides.items() for word, count in words.items()}


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())
