"""Appendix D.3: whether the operations form clusters under t-SNE."""

import numpy as np
import pandas as pd
from sklearn.manifold import TSNE
from sklearn.metrics import silhouette_samples, silhouette_score

from opclaims.analysis import subspaces
from opclaims.catalog.subject import Measurement, Subject
from opclaims.kinds import ORDER, PLACE, SUBSPACE, about
from opclaims.papers.nli.activations import Activations
from opclaims.papers.nli.terms import COMPONENT_WORDS
from opclaims.stimuli.nli import NliTask
from opclaims.terms import COMPONENTS, Scale, Summary

_MOST_POINTS = 1_800  # silhouettes are quadratic


def clusters(subject: Subject, task: NliTask, scale: Scale) -> Measurement:
    """t-SNE is run at the layer whose projected deltas cluster best without it."""
    data = Activations(subject, task)
    shown = slice(None, None, -(-len(task.pairs) // _MOST_POINTS))
    operations = data.operations[shown]

    def features(deltas: subspaces.Deltas) -> np.ndarray:
        return subspaces.project(deltas[shown], subspaces.bases(deltas, data.operations)).reshape(len(operations), -1)

    def embedded(deltas: subspaces.Deltas) -> np.ndarray:
        tsne = TSNE(perplexity=min(30, len(operations) / 3), random_state=42 + subject.seed)
        points: np.ndarray = tsne.fit_transform(features(deltas))
        return points

    silhouettes = data.each(data.sites, lambda deltas: silhouette_score(features(deltas), operations))
    plain = {component: [silhouettes[component, layer] for layer in range(data.depth)] for component in COMPONENTS}
    bests = [(component, int(np.argmax(curve))) for component, curve in plain.items()]
    summary: Summary = {}
    tables = []
    for (component, best), points in data.each(bests, embedded).items():
        silhouette = data.over.mean(silhouette_samples(points, operations), np.arange(len(task.pairs))[shown])
        words = COMPONENT_WORDS[component]
        summary[component] = {
            "layer": PLACE.exact(f"{words}: the layer that clusters best", best),
            **about(words, {"tsne_silhouette": ORDER("the silhouette under t-SNE", silhouette)}, best),
            "silhouette_by_layer": SUBSPACE.exact(f"{words}: each layer's silhouette", plain[component]),
        }
        names = np.array(data.names)[operations]
        tables.append(pd.DataFrame({"component": component, "operation": names, "x": points[:, 0], "y": points[:, 1]}))
    return Measurement(pd.concat(tables, ignore_index=True), summary)
