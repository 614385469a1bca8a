"""Controls for decoding: can the operation be told without the model, or without the edit?"""

import re
from collections import Counter
from contextlib import suppress

import numpy as np
import pandas as pd
from sklearn.feature_extraction import DictVectorizer

from opclaims.analysis import probes
from opclaims.analysis.bootstrap import item_interval
from opclaims.analysis.parallel import in_parallel
from opclaims.catalog.subject import Measurement, Subject
from opclaims.errors import DataError
from opclaims.papers.nli.activations import Activations
from opclaims.papers.nli.decoding import FOLDS
from opclaims.stimuli.nli import NliTask, Pair
from opclaims.terms import Scale, Summary


def shortcuts(
    subject: Subject, task: NliTask, scale: Scale, decoding: Summary, crossed: tuple[Pair, ...]
) -> Measurement:
    """At the residual stream's best layer. The crossed set puts the same sentences under every operation."""
    layer, data = decoding["residual"]["layer"], Activations(subject, task)
    every_way = NliTask(pairs=crossed, prompt=task.prompt, interleaved=True)
    crossing = Activations(subject, every_way.sample(scale.pick(30, len(crossed))))
    tables = {
        "by_premise": _decoders(data, layer, data.folds(FOLDS)),
        "crossed": _decoders(crossing, layer, crossing.folds(FOLDS)),
    }
    if task.features["spans"]:
        with suppress(DataError):  # an operation with one substitution has none to hold out, and its claim says so
            tables["new_substitutions"] = _decoders(data, layer, data.folds(FOLDS, by_substitution=True))
    summary = {
        name: {
            **{f"{column}_accuracy": share for column, share in rows.drop(columns="id").mean().items()},
            **{
                f"accuracy_over_{column}": item_interval((1.0 * rows.model - rows[column]).to_numpy())
                for column in ("words", "clean")
            },
        }
        for name, rows in tables.items()
    }
    return Measurement(pd.concat(tables, names=["split"]).reset_index(level=0), {"layer": layer, **summary})


def _decoders(data: Activations, layer: int, folds: np.ndarray) -> pd.DataFrame:
    """Which pairs each kind of evidence classifies rightly."""
    pairs = data.task.pairs
    words = DictVectorizer().fit_transform(map(_changed_words, pairs))
    words.indices, words.indptr = words.indices.astype(np.int32), words.indptr.astype(np.int32)  # for liblinear
    sizes = np.array([[len(_words(text)) for text in (pair.premise, pair.clean, pair.corrupted)] for pair in pairs])
    states = [data.deltas("residual", layer), data.read(f"clean/{layer}")]
    model, clean = in_parallel(lambda own: probes.subspace_features(own, data.operations, folds), states)
    evidence = {
        "model": model,
        "words": [probes.Fold(folds == fold, words) for fold in np.unique(folds)],
        "clean": clean,
        "lengths": probes.fixed(folds, sizes),
    }
    right = {name: probes.correct(features, data.operations) for name, features in evidence.items()}
    return pd.DataFrame({"id": [pair.id for pair in pairs], **right})


def _changed_words(pair: Pair) -> dict[str, int]:
    """Added and removed words are separate features, or "all > none" and "none > all" would cancel."""
    clean, corrupted = Counter(_words(pair.clean)), Counter(_words(pair.corrupted))
    sides = {"+": corrupted - clean, "-": clean - corrupted}
    return {sign + word: count for sign, words in sides.items() for word, count in words.items()}


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())
