"""The default model against what the operator paper's own code measures on it."""

import json
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from opclaims.results.models import DEFAULT_MODEL
from opclaims.results.study import Settings, Study
from opclaims.stimuli.domains import grid_domain, shipped_grid

pytestmark = pytest.mark.hub

GRIDS = {
    "relations": "countries",
    "relations_lex": "countries-reworded",
    "animals": "animals",
    "arithmetic": "arithmetic",
    "logic": "logic",
    "arith_addN": "add-n",
}
CELL = ["source", "target", "operand"]


@pytest.fixture(scope="module")
def study():
    return Study(DEFAULT_MODEL, Settings(scale="paper", device="cpu"))


def read(path):
    return pd.read_csv(path, dtype=dict.fromkeys(CELL, str), keep_default_na=False)


def assert_same_rows(ours, theirs):
    assert ours[CELL].to_numpy().tolist() == theirs[CELL].to_numpy().tolist()
    assert_allclose(ours[["clean", "steered", "random"]], theirs[["clean", "steered", "random"]], atol=0.01)


def joined(ours, theirs, keys):
    both = theirs.merge(ours.astype(dict.fromkeys(CELL, str)), on=keys + CELL, suffixes=("_theirs", ""))
    assert len(both) == len(theirs)
    assert_allclose(both.margin, both.margin_theirs, atol=0.01)
    assert_allclose(both.kl, both.kl_theirs, atol=0.01)
    assert_allclose(both["rank"], both.rank_theirs, atol=1, rtol=0.001)
    assert (both.text != both.text_theirs).sum() <= 1  # a near-tie
    return both


@pytest.mark.parametrize("experiment", ["swap", "heldout"])
@pytest.mark.parametrize("name", GRIDS.values())
def test_shipped_grids_give_the_authors_margins(study, name, experiment):
    expected = read(Path(__file__).parents[1] / "expected" / "margins.csv")
    expected = expected[(expected.domain == name) & (expected.experiment == experiment)]
    assert_same_rows(study.table(experiment, shipped_grid(name)).rows, expected)


@pytest.mark.parametrize("experiment", ["swap", "heldout"])
@pytest.mark.parametrize("name", GRIDS)
def test_the_authors_files_give_their_margins(study, shared, name, experiment):
    domain = grid_domain(str(shared(f"reference/stimuli/{name}.json")))
    assert_same_rows(study.table(experiment, domain).rows, read(shared(f"reference/values/{name}_{experiment}.csv")))


def test_composition_patches(study, shared):
    names = {
        "operator + operand": "composed",
        "operator + operand (held-out cell)": "leave_cell_out",
        "full (donor)": "donor",
    }
    theirs = read(shared("reference/values/relations_patch.csv"))
    theirs["rung"] = theirs.variant.map(names)
    both = joined(study.table("composition", shipped_grid("countries")).rows, theirs, ["rung"])
    assert (both.says_target == both.says_target_theirs).all()


def test_sites(study, shared):
    theirs = read(shared("reference/values/relations_sites.csv"))
    both = joined(study.table("sites", shipped_grid("countries")).rows, theirs, ["layers", "position", "alpha"])
    assert_allclose(both.target_logprob, both.target_logprob_theirs, atol=0.01)


@pytest.mark.parametrize("name", GRIDS)
def test_summaries(study, shared, name):
    theirs, grid = json.loads(shared("reference/values/summary.json").read_text())[name], shipped_grid(GRIDS[name])
    geometry, swap, heldout = (study.table(each, grid).summary for each in ("geometry", "swap", "heldout"))
    for position, shares in (("query", "shares_last_token"), ("entity", "shares_second_last_token")):
        assert {key: geometry[position][key] for key in theirs[shares]} == pytest.approx(theirs[shares], abs=0.001)
    assert swap["contrast"] == pytest.approx(theirs["contrast"], abs=0.3)
    assert swap["flipped_pairs"] / swap["pairs"] == pytest.approx(theirs["flip_fraction"], abs=0.001)
    assert [heldout["flipped_pairs"], heldout["pairs"]] == theirs["heldout_flips"]
    if "marker" in theirs:
        marker = study.table("marker", grid).summary
        assert {key: marker[key] for key in theirs["marker"]} == pytest.approx(theirs["marker"], abs=0.01)
