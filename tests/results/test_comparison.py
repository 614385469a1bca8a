import csv
from pathlib import Path

import pandas as pd
import pytest

from opclaims.errors import ModelError, OpclaimsError
from opclaims.kinds import FIXED, redefined
from opclaims.records import changes, migration
from opclaims.records.comparison import Comparison
from opclaims.records.export import export
from opclaims.records.files import Record, heading
from opclaims.records.tolerances import Tolerances
from opclaims.results.tables import as_parquet
from opclaims.summaries import Found


def record(summary, experiment="swap", **provenance):
    """Migrated, so that the figures get the kinds that their names had."""
    content = {"format": 1, "provenance": provenance, "summary": summary}
    return Record(Path("countries", f"{experiment}.json"), migration.snapshot(content, experiment))


def compare(old, new, experiment="swap", dtype="float32"):
    old, new = (record(summary, experiment, dtype=dtype) for summary in (old, new))
    return Comparison().add(old.place, old, new)


def test_moves_are_listed_largest_against_tolerance_first():
    old = {"clean": -4.0, "steered": 7.0, "random": 0.1, "flipped_pairs": 20}
    text = changes.text(compare(old, {"clean": -4.005, "steered": 7.5, "random": 0.2, "flipped_pairs": 15}))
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
    old, new = (record({}, libraries={"torch": version}) for version in ("2.11", "2.13"))
    comparison = Comparison().add(Path("countries/swap.json"), old, new)
    assert (list(comparison.causes), comparison.drifted) == (["torch: 2.11 -> 2.13"], False)


def test_a_redefined_figure_is_not_drift_from_an_earlier_release_and_the_others_are():
    def now(able, accuracy=0.7, **more):
        figures = {"accuracy": accuracy, **more, **redefined("0.2.0", {"able": FIXED.exact("able", able)})}
        return Record(Path("nli/swap.json"), heading() | Found.of(figures, "swap").to_json())

    def compared(old, new):
        return Comparison().add(old.place, old, new)

    released = record({"able": True, "accuracy": 0.7, "flips": 0.5})
    lost = compared(released, now(False))
    assert (lost.drifted, lost.redefined) == (False, ["countries/swap able", "countries/swap flips"])
    assert compared(released, now(False, accuracy=0.0)).drifted
    assert compared(released, now(True)).drifted
    assert compared(now(True, flips=0.5), now(False, flips=0.5)).drifted


def test_when_the_best_layer_moves_its_curve_decides():
    old = {"mlp": {"layer": 0, "cohens_d": 1.0, "ratio_by_layer": [1.5001, 1.5]}}
    tie = {"mlp": {"layer": 1, "cohens_d": 2.0, "ratio_by_layer": [1.5, 1.5001]}}
    assert not compare(old, tie, "selectivity").drifted
    tie["mlp"]["ratio_by_layer"][1] = 1.6
    assert compare(old, tie, "selectivity").drifted


def test_nan_is_never_stored():
    with pytest.raises(ModelError, match=r"swap\.contrast\.low is nan"):
        as_parquet("swap", (pd.DataFrame(), {"contrast": {"low": float("nan")}}))


def test_two_figures_may_not_share_a_dotted_name():
    with pytest.raises(OpclaimsError, match=r"both read a\.b"):
        as_parquet("swap", (pd.DataFrame(), {"a.b": 1, "a": {"b": 2}}))


def test_text_stays_text_in_csv_and_exact_in_parquet(tmp_path):
    texts = ["=1+1", " @SUM(A1)", "-2", "<script>", 'a,"b"\rc', "NA"]
    rows = pd.DataFrame({"operand": pd.Categorical(texts), "text": texts, "margin": -1.5})
    export(rows, tmp_path / "rows.csv")
    export(rows, tmp_path / "rows.parquet")
    with (tmp_path / "rows.csv").open(newline="") as file:
        _, *written = csv.reader(file)
    assert written == [[text, text, "-1.5"] for text in ["'=1+1", "' @SUM(A1)", "'-2", *texts[3:]]]
    assert pd.read_parquet(tmp_path / "rows.parquet").text.tolist() == texts


def test_the_last_line_counts_what_moved():
    old = {"clean": -4.0, "steered": 7.0, "random": 0.1}
    assert "noise in 1 of 3 figures and verdicts" in changes.text(compare(old, old | {"steered": 8.0}))


def test_a_side_reading_of_the_first_release_that_is_now_optional_is_no_drift_when_absent():
    def drifted(lost):
        summary = {"mlp": {"mean_over_layers": {"label_accuracy": 0.5, "rbf_svm_accuracy": 0.5}}}
        old = Record(Path("nli/decoding.json"), migration.snapshot({"format": 1, "summary": summary}, "decoding"))
        kept = {"mlp": {"mean_over_layers": {name: 0.5 for name in summary["mlp"]["mean_over_layers"] if name != lost}}}
        return Comparison().add(old.place, old, Record(old.place, heading() | {"summary": kept})).drifted

    assert (drifted("rbf_svm_accuracy"), drifted("label_accuracy")) == (False, True)


def test_a_figure_that_a_later_release_added_is_no_drift_and_one_that_it_lost_is():
    old, new = record({"clean": 1.0}), record({"clean": 1.0, "effect": 2.0})
    new.content["release"] = "0.2.0"
    for sides in ((old, new), (new, old)):
        found = Comparison().add(old.place, *sides)
        assert (found.drifted, found.redefined, found.compared) == (False, ["countries/swap effect"], 1)
    del new.content["summary"]["clean"]
    assert Comparison().add(old.place, old, new).drifted
    new.content["since"] = "0.2.0"
    assert Comparison().add(old.place, old, new).compared == 0


@pytest.mark.parametrize(("support", "changed"), [(0.93, False), (0.8, True)])
def test_support_that_wobbles_across_the_line_is_no_change(support, changed):
    old, new = (
        Record(Path("countries/verdicts/a.json"), {"release": "0.2.0", "verdict": verdict, "shares": {"true": share}})
        for verdict, share in (("holds", 0.96), ("inconclusive", support))
    )
    assert Comparison().add(old.place, old, new).drifted == changed


@pytest.mark.parametrize("line", ["margin", "margin = ", "margin = 1 +", "margin = -1", "regression = 3", "rate = 1,5"])
def test_a_tolerance_that_cannot_be_read_is_refused(line):
    with pytest.raises(OpclaimsError, match="tolerance"):
        Tolerances.parse([line])


@pytest.mark.parametrize("name", ["dose", "depth", "accuracy"])
def test_a_word_in_a_figures_name_does_not_loosen_its_tolerance(name):
    common = heading() | {"provenance": {"dtype": "float32"}}
    old, new = (
        Record(Path("countries/sweep.json"), common | Found.of({"best": {name: value}}, "sweep").to_json())
        for value in (1.0, 1.03)
    )
    assert Comparison().add(old.place, old, new).drifted
