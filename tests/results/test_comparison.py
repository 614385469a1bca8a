import csv
from pathlib import Path

import pandas as pd
import pytest

from opclaims.errors import ModelError
from opclaims.records.comparison import Comparison
from opclaims.records.export import export
from opclaims.results.tables import as_parquet


def compare(old, new, experiment="swap", dtype="float32"):
    records = ({"provenance": {"dtype": dtype}, "summary": summary} for summary in (old, new))
    return Comparison().add(Path("countries", f"{experiment}.json"), *records)


def test_moves_are_listed_largest_against_tolerance_first():
    old = {"clean": -4.0, "steered": 7.0, "random": 0.1, "flipped_pairs": 20}
    text = compare(old, {"clean": -4.005, "steered": 7.5, "random": 0.2, "flipped_pairs": 15}).render()
    assert [line.split()[2] for line in text.splitlines() if "tolerance" in line] == [
        "steered:",
        "random:",
        "flipped_pairs:",
    ]


def test_bfloat16_is_allowed_its_own_noise():
    assert compare({"steered": 7.0}, {"steered": 7.2}).drifted
    assert not compare({"steered": 7.0}, {"steered": 7.2}, dtype="bfloat16").drifted
    assert compare({"steered": 7.0}, {"steered": -7.0}, dtype="bfloat16").drifted


def test_a_figure_on_one_side_is_drift_and_provenance_alone_is_not():
    assert compare({"clean": 1.0}, {"clean": 1.0, "new": 2.0}).drifted
    old, new = ({"provenance": {"libraries": {"torch": version}}, "summary": {}} for version in ("2.11", "2.13"))
    comparison = Comparison().add(Path("countries/swap.json"), old, new)
    assert (comparison.causes, comparison.drifted) == (["torch: 2.11 -> 2.13"], False)


def test_when_the_best_layer_moves_its_curve_decides():
    old = {"mlp": {"layer": 0, "cohens_d": 1.0, "ratio_by_layer": [1.5001, 1.5]}}
    tie = {"mlp": {"layer": 1, "cohens_d": 2.0, "ratio_by_layer": [1.5, 1.5001]}}
    assert not compare(old, tie, "selectivity").drifted
    tie["mlp"]["ratio_by_layer"][1] = 1.6
    assert compare(old, tie, "selectivity").drifted


def test_nan_is_never_stored():
    with pytest.raises(ModelError, match=r"swap\.contrast\.low is nan"):
        as_parquet("swap", (pd.DataFrame(), {"contrast": {"low": float("nan")}}))


def test_text_stays_text_in_csv_and_exact_in_parquet(tmp_path):
    texts = ["=1+1", " @SUM(A1)", "-2", "<script>", 'a,"b"\rc', "NA"]
    rows = pd.DataFrame({"operand": pd.Categorical(texts), "text": texts, "margin": -1.5})
    export(rows, tmp_path / "rows.csv")
    export(rows, tmp_path / "rows.parquet")
    with (tmp_path / "rows.csv").open(newline="") as file:
        _, *written = csv.reader(file)
    assert written == [[text, text, "-1.5"] for text in ["'=1+1", "' @SUM(A1)", "'-2", *texts[3:]]]
    assert pd.read_parquet(tmp_path / "rows.parquet").text.tolist() == texts


def test_a_best_layer_without_a_curve_excuses_nothing():
    old, new = ({"layer": layer, "crossed": {"model_accuracy": share}} for layer, share in ((3, 0.8), (4, 0.0)))
    assert compare(old, new, "shortcuts").drifted


def test_the_last_line_counts_what_moved():
    old = {"clean": -4.0, "steered": 7.0, "random": 0.1}
    assert compare(old, old | {"steered": 8.0}).render().endswith("Drift in 1 of 3 figures and verdicts.")


@pytest.mark.parametrize(
    ("experiment", "group", "name"),
    [("sites", "band_all_calibrated", "margin"), ("mine", "best", "dose"), ("mine", "best", "depth")],
)
def test_a_word_in_a_figures_name_does_not_loosen_its_tolerance(experiment, group, name):
    assert compare({group: {name: 1.0}}, {group: {name: 1.03}}, experiment).drifted
