"""The NLI paper's figures, redrawn from a run."""

from collections.abc import Iterator

import pandas as pd

from opclaims.papers.nli.terms import COMPONENT_WORDS, REGIMES
from opclaims.report.any_table import of_figures
from opclaims.report.charts import RATES, Chart, Charts, curves, dots, matrix, scatter
from opclaims.report.exhibits import Exhibit

_DEPTH = "depth, %"
_EXCESS = "flips beyond noise"
_EACH = "Each is the share of pairs flipped, less that under random directions."
_DIRECTIONS = {"caa": "the mean difference", "svd": "the singular vector", "random": "random directions"}


def _by_depth(rows: pd.DataFrame, column: str, series: pd.Series | str) -> pd.DataFrame:
    values = rows.reindex(columns=[column, f"{column}_low", f"{column}_high"]).set_axis(
        ["value", "low", "high"], axis=1
    )
    return values.assign(x=100 * rows.layer / rows.layer.max(), series=series)


def _by_component(table: Exhibit, figure: str, **more: object) -> pd.DataFrame:
    return table.points({words: f"{name}.{figure}" for name, words in COMPONENT_WORDS.items()}, "label", **more)


def _each(table: Exhibit, group: str, figure: str = "", **more: object) -> pd.DataFrame:
    """One figure of each member of a group, such as each operation."""
    names = (name for name in table.figures.index if name.startswith(f"{group}.") and name.endswith(figure))
    return table.points({name[len(group) + 1 :].removesuffix(figure): name for name in names}, "label", **more)


def _square(cells: dict[str, list[float]]) -> pd.DataFrame:
    return pd.DataFrame(cells.values(), list(cells), list(cells))


def selectivity(table: Exhibit) -> Iterator[Chart]:
    rows, depths = table.rows, _by_component(table, "depth").paper
    peaks = _by_component(table, "ratio.mean").rename(columns={"label": "series"}).assign(x=100 * depths)
    points = pd.concat([_by_depth(rows, "ratio", rows.component.map(COMPONENT_WORDS)), peaks[["x", "paper", "series"]]])
    note = "At the line, an operation's subspace holds no more of its own pairs than of others'."
    yield curves("Selectivity by depth", points, (_DEPTH, "selectivity"), line=1, note=note)
    yield dots("Selectivity by operation", _each(table, "ratio_by_operation", ".mean"), "over the three peaks", line=1)
    for name, words in COMPONENT_WORDS.items():
        title, note = (
            f"The selectivity matrix of {words}",
            "Mean lengths at the peak, against the mean off the diagonal.",
        )
        yield matrix(title, _square(table.summary[name]["matrix"]), ("pairs of", "subspace of"), 1, note=note)


def crossfit(table: Exhibit) -> Iterator[Chart]:
    true, shuffled = table.rows[table.rows.shuffle == 0], table.rows[table.rows.shuffle > 0]
    best = _by_depth(shuffled.groupby("layer").ratio.max().reset_index(), "ratio", "the best shuffle")
    points = pd.concat([_by_depth(true, "ratio", true.component.map(COMPONENT_WORDS)), best])
    yield curves("Cross-fitted selectivity by depth", points, (_DEPTH, "selectivity"), line=1)
    names = {"squared_ratio": "true labels", "best_shuffled_squared_ratio": "the best shuffle"}
    peaks = pd.concat(_by_component(table, name, series=words) for name, words in names.items())
    yield dots("At each peak", peaks, "selectivity, by squared lengths", line=1)


def decoding(table: Exhibit) -> Iterator[Chart]:
    rows, how = table.rows, {"line": table.summary["chance"], "limits": RATES, "note": "The line is chance."}
    points = _by_depth(rows, "accuracy", rows.component.map(COMPONENT_WORDS))
    yield curves("Decoding the operation by depth", points, (_DEPTH, "accuracy"), **how)
    names = {"accuracy.mean": "the operations' subspaces", "random_accuracy": "random ones"}
    bests = pd.concat(_by_component(table, name, series=words) for name, words in names.items())
    yield dots("At each component's best layer", bests, "accuracy", **how)


def confusion(table: Exhibit) -> Iterator[Chart]:
    note = "The line is chance."
    yield dots("Can the model do NLI?", _each(table, "recall"), "accuracy", line=1 / 3, limits=RATES, note=note)
    yield matrix("Its answers", pd.DataFrame(table.summary["confusion"]).T, ("answer", "true label"))


def clusters(table: Exhibit) -> Iterator[Chart]:
    yield dots("Do the operations form clusters?", _by_component(table, "tsne_silhouette"), "silhouette", line=0)
    for name, own in table.rows.groupby("component", sort=False):
        title = f"t-SNE of {COMPONENT_WORDS[name]}, layer {table.summary[name]['layer']}"
        yield scatter(title, own[["x", "y"]].assign(series=own.operation), ("first axis", "second"))


def localisation(table: Exhibit) -> Iterator[Chart]:
    rows, axes = table.rows, (_DEPTH, "the changed label's lead, in logits")
    if "evidence" in rows:
        mean = rows.groupby("layer").mean(numeric_only=True).reset_index().rename(columns={"evidence": "mean_evidence"})
        theirs = table.figures.paper["evidence.peak_depth"]
        note = "The mean over operations, less the clean prompt's. The upright line is the paper's earliest peak."
        points = _by_depth(mean, "mean_evidence", "")
        yield curves("The evidence that a change adds", points, axes, line=0, mark=100 * theirs, note=note)
    yield curves("The logit lens by operation", _by_depth(rows, "lens", rows.operation), axes, line=0)
    parts = {".attention_share": "attention", ".mlp_share": "the MLP"}
    shares = pd.concat(_each(table, "attribution.positive", name, series=words) for name, words in parts.items())
    yield dots("Direct logit attribution", shares, "summed positive logits", line=0)


def alignment(table: Exhibit) -> Iterator[Chart]:
    by_layer, axis = table.rows.pivot(index="operation", columns="layer", values="cosine"), "size of the cosine"
    depths = {f"{depth}%": round(depth / 100 * table.rows.layer.max()) for depth in range(0, 101, 25)}
    cells = by_layer[list(depths.values())].set_axis(list(depths), axis=1)
    yield matrix("The mean difference against the singular vector", cells, ("depth", ""), note=f"Each is the {axis}.")
    yield dots("Their agreement over all layers", _each(table, "cosine", ".mean"), axis, limits=RATES)


def steering(table: Exhibit) -> Iterator[Chart]:
    for regime in REGIMES:
        group = f"{regime}.flip_rate_by_operation"
        points = pd.concat(_each(table, group, f".{name}", series=words) for name, words in _DIRECTIONS.items())
        yield dots(f"Steering, {regime}, at the paper's doses", points, "pairs flipped at best", limits=RATES)


def heldout_steering(table: Exhibit) -> Iterator[Chart]:
    for regime in REGIMES:
        names = [name for name in table.figures.index if name.startswith(f"{regime}.flip_rate.")]
        points = table.points({table.figures.words[name].rpartition(" by ")[2]: name for name in names})
        yield dots(f"Steering on held-out pairs, {regime}", points, "pairs flipped", limits=RATES)


def contamination(table: Exhibit) -> Iterator[Chart]:
    for regime in REGIMES:
        cells = _square(table.summary[regime]["matrix"])
        yield matrix(f"Interference, {regime}", cells, ("pairs of", "direction of"), note=_EACH)
    yield dots("Each direction on other pairs, forward", _each(table, "forward.as_source", ".mean"), _EXCESS, line=0)
    cells, theirs = _each(table, "forward.other_cells"), table.points({"the largest": "forward.largest_excess"})
    yield dots("Each cell off the diagonal, forward", pd.concat([theirs, cells]), _EXCESS, line=0)


def interference(table: Exhibit) -> Iterator[Chart]:
    cells = _square(table.summary["whole"]["matrix"])
    yield matrix("Interference at each direction's own dose", cells, ("pairs of", "direction of"), note=_EACH)
    yield from of_figures(table)


CHARTS: dict[str, Charts] = {
    each.__name__: each
    for each in (selectivity, crossfit, decoding, clusters, localisation, alignment, steering, heldout_steering)
} | {"accuracy": confusion, "contamination": contamination, "interference": interference}
