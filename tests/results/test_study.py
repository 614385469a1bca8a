"""The library, as it is used in a notebook."""

import importlib
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import opclaims
import oracle
import tiny
from opclaims import Edit, OpclaimsError, Study, Variant
from opclaims.catalog import registry
from opclaims.folders import DATA


@pytest.fixture
def study(saved_model, tmp_path, monkeypatch):
    monkeypatch.setenv("OPCLAIMS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(registry, "_declared", {})
    return Study(saved_model)


def test_importing_the_package_is_light_and_every_public_name_resolves():
    script = "import sys, opclaims; assert not {'numpy', 'pydantic', 'torch'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert all(getattr(opclaims, name).__name__ == name for name in opclaims.__all__)


def test_a_domain_is_a_name_a_path_or_a_value(study):
    path = DATA / "grids" / "animals.toml"
    by_name, *others = (study.table("heldout", domain) for domain in ("animals", path, str(path)))
    assert all(other.summary == by_name.summary for other in others)
    assert study.table("lengths", DATA / "nli" / "crossed.jsonl").rows.operation.nunique() == 6


def test_the_dose_and_the_layers_are_settings(study):
    module, words = tiny.module("llama", vocabulary=len(tiny.tokenizer()), depth=6), tiny.tokenizer()
    grid = next(domain for domain in registry.shipped_domains() if domain.name == "animals").stimuli
    prompts = {
        (name, at): tuple(words.encode(grid.prompt(name, at))) for name in grid.operands for at in grid.operators
    }
    row = study.table("swap", "animals", dose=0.5, layers=[1, 5]).rows.iloc[0]

    def mean_state(operator, layer):
        states = (oracle.forward(module, Variant(prompts[name, operator]))[1] for name in grid.operands)
        return np.mean([own["residual", layer][-1].numpy() for own in states], 0)

    edit = Edit("add", [1, 5], [0.5 * (mean_state(row.target, at) - mean_state(row.source, at)) for at in (1, 5)])
    logits = oracle.logits(module, Variant(prompts[row.operand, row.source], (edit,)))[-1]
    target, source = (words.encode(grid.continuation(row.operand, at))[0] for at in (row.target, row.source))
    assert_allclose(row.steered, logits[target] - logits[source], atol=1e-3)


def test_settings_join_the_key_and_a_default_is_no_setting(study, saved_model):
    study.table("heldout", "animals", dose=1.0), study.table("heldout", "animals")
    again = Study(saved_model)
    tables = [again.table("heldout", "animals", dose=dose) for dose in (1.0, 4.0, 2.0)]
    assert [table.cached for table in tables] == [True, True, False]
    assert [table.provenance.get("settings") for table in tables] == [{"dose": "1.0"}, None, {"dose": "2.0"}]


@pytest.mark.parametrize("name", ["nulls", "labellings", "frames", "partitions", "calibrated", "competence"])
def test_a_dose_of_zero_reaches_every_edit(study, name):
    rows = study.table(name, "animals", dose=0.0, layers=[2]).rows
    if "clean" in rows:
        assert_allclose(*rows.dropna(subset="clean")[["steered", "clean"]].to_numpy().T, atol=1e-4)
    elif "arm" in rows:
        assert_allclose(rows.margin[rows.arm == "steered"], rows.margin[rows.arm == "clean"], atol=1e-4)
    else:
        assert np.ptp(rows.margin) < 1e-4


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        (("swop", "animals"), {}, "no experiment 'swop'"),
        (("swap", "animal"), {}, r"neither a file .* \(countries, animals"),
        (("swap", "nli"), {}, "swap does not run on nli"),
        (("marker", "logic"), {}, "needs stimuli of the type Grid with syncretic"),
        (("swap", "animals"), {"doze": 1}, "no setting 'doze'; its settings are: dose, layers"),
        (("swap", "animals"), {"layers": [6]}, "0 to 5"),
    ],
)
def test_a_mistake_is_named(study, arguments, settings, message):
    with pytest.raises(OpclaimsError, match=message):
        study.table(*arguments, **settings)


CELL = """
import numpy as np, pandas as pd, opclaims
OFFSETS = np.array([1.0])
class Scaler:
    def __call__(self, value): return 2 * value
def helper(): return Scaler()(OFFSETS.sum())
@opclaims.experiment
def probe(subject, grid, scale): return pd.DataFrame(), {"value": helper()}
"""


@pytest.mark.parametrize(
    ("later", "value"),
    [("def helper(): return 3", 3), ("OFFSETS[0] = 5", 10), ("Scaler.__call__ = lambda self, value: 7", 7), (CELL, 2)],
    ids=["a function", "an array", "a class", "the same cell again"],
)
def test_a_notebooks_experiment_follows_what_it_refers_to(study, saved_model, later, value):
    exec(CELL, notebook := {"__name__": "__main__"})
    assert study.table("probe", "animals").summary == {"value": 2}
    exec(later, notebook)
    table = Study(saved_model).table("probe", "animals")
    assert (table.summary["value"], table.cached) == (value, later == CELL)


@pytest.mark.parametrize("inside", [False, True], ids=["imported above", "imported inside"])
def test_a_module_that_was_edited_is_never_answered_for_by_its_old_code(study, tmp_path, monkeypatch, inside):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    imports = "import own_constants\n"
    (tmp_path / "own_constants.py").write_text("VALUE = 1\n")
    (tmp_path / "own_probe.py").write_text(
        f"import pandas, opclaims\n{imports * (not inside)}@opclaims.experiment\ndef probe(subject, grid, scale):\n"
        f"    {imports if inside else 'pass;'}    return pandas.DataFrame(), {{'value': own_constants.VALUE}}\n"
    )
    try:
        probe = importlib.import_module("own_probe").probe
        assert study.table(probe, "animals").summary == {"value": 1}
        (tmp_path / "own_constants.py").write_text("VALUE = 2\n")
        assert study.table(probe, "animals").summary == {"value": 1}  # Python still runs the old module
        importlib.reload(sys.modules["own_constants"])
        assert study.table(probe, "animals").summary == {"value": 2}
    finally:
        del sys.modules["own_probe"], sys.modules["own_constants"]


@pytest.mark.parametrize(
    ("returned", "message"),
    [("{'a': 1}", "must return a DataFrame"), ("pd.DataFrame(), {'a': None}", "a figure is a number or text")],
)
def test_an_experiment_that_returns_something_else_is_told_so(study, returned, message):
    exec(CELL.replace('pd.DataFrame(), {"value": helper()}', returned), {"__name__": "__main__"})
    with pytest.raises(OpclaimsError, match=message):
        study.table("probe", "animals")


def test_an_experiment_may_not_take_a_shipped_ones_name(study):
    exec(CELL.replace("probe", "swap"), {"__name__": "__main__"})
    with pytest.raises(OpclaimsError, match="two experiments are named 'swap'"):
        study.table("swap", "animals")


def test_a_setting_that_only_prints_like_its_default_is_used(study):
    cell = CELL.replace("scale)", "scale, vector=np.zeros(2000))").replace("helper()}", "vector.sum()}")
    exec(cell, {"__name__": "__main__"})
    assert study.table("probe", "animals", vector=np.eye(2000)[1000]).summary == {"value": 1}
