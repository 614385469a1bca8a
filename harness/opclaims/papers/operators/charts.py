"""The operator paper's figures, redrawn from a run."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from opclaims.analysis.resampling import Resampler, ends
from opclaims.papers.operators import explorer
from opclaims.report.charts import RATES, Chart, Charts, curves, dots
from opclaims.report.exhibits import Exhibit

_MARGIN = "margin, in logits"
_EFFECT = "effect beyond noise, in logits"
_SAYS = "says the target"
_SITES = {"band": "the band, all tokens", "single": "one layer, the query", "band_query": "the band, the query"}


def _named(table: Exhibit, figure: str) -> dict[str, str]:
    """That figure of each group of the summary, by the words for the group, in the order of the rows."""
    names = (f"{group}.{figure}" for group in [*table.rows.iloc[:, 0].unique(), *table.summary])
    return {table.figures.words[name].partition(": ")[0]: name for name in names if name in table.figures.index}


def _means(table: Exhibit, values: pd.Series, groups: pd.Series, along: str) -> pd.DataFrame:
    """Each group's, with its interval over operands."""
    codes, names = pd.factorize(groups)
    draws = Resampler(table.provenance.get("seed", 0)).means(values, table.rows.operand, codes)
    return pd.DataFrame({along: names, "value": draws[0], **dict(zip(("low", "high"), ends(draws), strict=True))})


def swaps(table: Exhibit) -> Iterator[Chart]:
    rows, arms = table.rows, {"clean": "unsteered", "steered": "steered", "random": "the authors' noise"}
    pairs = rows.source.astype(str) + " → " + rows.target.astype(str)
    points = pd.concat(_means(table, rows[arm], pairs, "label").assign(series=words) for arm, words in arms.items())
    yield dots("Every ordered swap", points, _MARGIN, line=0, note="Right of the line, the target's answer leads.")
    names = {"unsteered": "clean", "steered": "steered", "under noise": "noise", "effect beyond noise": "effect"}
    yield dots("All swaps together", table.points(names), "logits", line=0)


def nulls(table: Exhibit) -> Iterator[Chart]:
    names = _named(table, "effect") or {"permuted labels": "effect"}
    yield dots("What each null leaves of the effect", table.points(names), _EFFECT, line=0)


def signed_dose(table: Exhibit) -> Iterator[Chart]:
    doses, parts = list(table.summary["by_dose"]), []
    for name, words in {"effect": "effect beyond noise", "shift": "shift", "random_shift": "shift from noise"}.items():
        parts.append(table.points({float(at): f"by_dose.{at}.{name}" for at in doses}, "x", series=words))
        parts.append(
            table.points({4: f"positive.{name}", -4: f"negative.{name}"}, "x", series=words)[["x", "paper", "series"]]
        )
    points = pd.concat(parts).dropna(subset=["value", "paper"], how="all")
    ticks = [-12, -1, -0.1, 0.1, 1, 12]
    yield curves(
        "The margin by signed dose", points.assign(piece=points.x > 0), ("dose", "logits"), line=0, ticks=ticks
    )
    costs = table.points({float(at): f"offtask_kl.by_dose.{at}" for at in doses}, "x")
    theirs = table.points({0.5: "offtask_kl.at_least_dose", 12: "offtask_kl.at_most_dose"}, "x")[["x", "paper"]]
    points, note = pd.concat([costs, theirs]), "The paper's passages are not ours."
    yield curves(
        "The cost on other text", points.assign(piece=points.x > 0), ("dose", "KL, nats a token"), line=0, note=note
    )


def generation(table: Exhibit) -> Iterator[Chart]:
    for name, title, axis in (
        ("says_target", "Generation by dose", _SAYS),
        ("shift", "The margin by dose", "shift, in logits"),
    ):
        parts = []
        for site, words in _SITES.items():
            doses = {float(at): f"{site}.by_dose.{at}.{name}" for at in table.summary[site]["by_dose"]}
            theirs = {0.1: f"{site}.least.{name}", 4: f"{site}.overdose.{name}"}
            theirs |= {1: f"{site}.peak.{name}"} if site == "single" else {}
            parts += [
                table.points(doses, "x", series=words),
                table.points(theirs, "x", series=words)[["x", "paper", "series"]],
            ]
        how = {
            "line": table.summary["ceiling"],
            "limits": RATES,
            "note": "The line is the clean prompts' own accuracy.",
        }
        points = pd.concat(parts).dropna(subset=["value", "paper"], how="all")
        yield curves(title, points, ("dose", axis), ticks=[0, 0.1, 0.5, 1, 4, 8], **how if axis == _SAYS else {})
    yield from explorer.doses(table, _SITES)


def frozen_dose(table: Exhibit) -> Iterator[Chart]:
    names = {"unsteered, its own answer": "ceiling", "the calibrated dose": "calibrated", "dose 4": "overdose"}
    yield dots("A dose chosen on other operands", table.points(names), "says the answer", limits=RATES)
    yield from explorer.doses(table, _SITES)


def ladder(table: Exhibit) -> Iterator[Chart]:
    own, note = table.summary["clean"]["says_source"], "The line is the clean prompts' own accuracy."
    points = table.points(_named(table, "says_target"))
    yield dots("Does each patched state say the target?", points, _SAYS, line=own, limits=RATES, note=note)
    yield dots("Does it prefer the target?", table.points(_named(table, "margin")), _MARGIN, line=0)


def audit(table: Exhibit) -> Iterator[Chart]:
    classes = {"target": "says the target", "source": "says the source", "forced_choice": "wins a forced choice"}
    points = pd.concat(table.points(_named(table, name), series=words) for name, words in classes.items())
    yield dots("What longer generations say", points, "rate", limits=RATES)


def sites(table: Exhibit) -> Iterator[Chart]:
    yield dots("Where the vector must land", table.points(_named(table, "shift.mean")), "shift, in logits", line=0)
    yield dots("The cost on other text", table.points(_named(table, "offtask_kl")), "KL, nats a token", line=0)


def forms(table: Exhibit) -> Iterator[Chart]:
    names = (f"by_form.{form}.effect" for form in table.summary["by_form"])
    effects = {table.figures.words[name].partition(": ")[0]: name for name in names}
    effects |= {"in the first form": "within_effect", "from it to the others": "transferred_effect"}
    yield dots("Directions built in one form and tested in another", table.points(effects), _EFFECT, line=0)


def answer_vector(table: Exhibit) -> Iterator[Chart]:
    title = "The operator vector beside a push toward the answers"
    yield dots(title, table.points(_named(table, "says_target")), _SAYS, limits=RATES)
    yield dots("Does each prefer the target?", table.points(_named(table, "margin")), _MARGIN, line=0)


def geometry(table: Exhibit) -> Iterator[Chart]:
    shares = pd.concat(
        table.points(_named(table, term), series=term) for term in ("operator", "operand", "interaction")
    )
    yield dots("What the states vary by", shares, "share of the variance", limits=RATES)
    yield from explorer.middle_planes(table)


def layer_sweep(table: Exhibit) -> Iterator[Chart]:
    rows, by_layer = table.rows, table.summary["by_layer"]
    depth = dict(zip(rows.layer.unique(), 100 * np.array(by_layer["depth"]), strict=True))

    def theirs(peak: str, figure: str) -> pd.DataFrame:
        place = table.figures.paper[f"{peak}.depth"]
        return table.points({} if pd.isna(place) else {100 * place: f"{peak}.{figure}"}, "x")[["x", "paper"]]

    spread = rows.drop_duplicates("layer").reindex(columns=["operator_share_low", "operator_share_high"]).to_numpy().T
    shares = pd.DataFrame(
        {"x": list(depth.values()), "value": by_layer["operator"], "low": spread[0], "high": spread[1]}
    )
    points = pd.concat([shares, theirs("share_peak", "operator")])
    yield curves("The operator's share by depth", points, ("depth, %", "share of the variance"), limits=RATES)
    leverage = _means(table, rows.steered - rows.random, rows.layer.map(depth), "x")
    points = pd.concat([leverage, theirs("leverage_peak", "contrast")])
    yield curves("One layer's leverage by depth", points, ("depth, %", "contrast with noise, in logits"), line=0)


CHARTS: dict[str, Charts] = {
    **dict.fromkeys(("swap", "heldout"), swaps),
    **dict.fromkeys(("permuted", "nulls"), nulls),
    **dict.fromkeys(("composition", "single_layer", "trajectory", "equivalence"), ladder),
    **dict.fromkeys(("frames", "wording"), forms),
    "answer_vector": answer_vector,
    "dose": signed_dose,
    "generation": generation,
    "frozen_dose": frozen_dose,
    "audit": audit,
    "sites": sites,
    "geometry": geometry,
    "planes": explorer.planes,
    "sweep": layer_sweep,
}
