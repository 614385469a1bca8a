"""The default model against what the operator paper's own code measures on it."""

import json
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from opclaims.results.models import DEFAULT_MODEL
from opclaims.results.study import Study
from opclaims.stimuli.domains import grid_domain

pytestmark = pytest.mark.hub

EXPECTED = Path(__file__).parents[1] / "expected"
GRIDS = {  # the authors' names, and the shipped ones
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
    return Study(DEFAULT_MODEL, scale="paper", device="cpu")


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
    expected = read(EXPECTED / "margins.csv")
    expected = expected[(expected.domain == name) & (expected.experiment == experiment)]
    assert_same_rows(study.table(experiment, name).rows, expected)


@pytest.mark.parametrize("experiment", ["swap", "heldout"])
@pytest.mark.parametrize("name", GRIDS)
def test_the_authors_files_give_their_margins(study, shared, name, experiment):
    domain = grid_domain(str(shared(f"reference/stimuli/{name}.json")))
    assert_same_rows(study.table(experiment, domain).rows, read(shared(f"reference/values/{name}_{experiment}.csv")))


@pytest.mark.long
def test_composition_patches(study):
    both = joined(study.table("composition", "countries").rows, read(EXPECTED / "composition.csv"), ["rung"])
    assert (both.says_target == both.says_target_theirs).all()


@pytest.mark.long
def test_sites(study, tmp_path):
    (prose := tmp_path / "prose.txt").write_text("The rows do not depend on this text, so there is one passage. " * 4)
    rows = study.table("sites", "countries", prose=prose).rows
    both = joined(rows, read(EXPECTED / "sites.csv"), ["layers", "position", "alpha"])
    assert_allclose(both.target_logprob, both.target_logprob_theirs, atol=0.01)


@pytest.mark.parametrize("name", GRIDS.values())
def test_summaries(study, name):
    theirs = json.loads((EXPECTED / "summaries.json").read_text())[name]
    geometry, swap, heldout = (study.table(each, name).summary for each in ("geometry", "swap", "heldout"))
    for position in ("query", "entity"):
        shares = theirs["geometry"][position]
        assert {key: geometry[position][key] for key in shares} == pytest.approx(shares, abs=0.001)
    assert swap["contrast"] == pytest.approx(theirs["swap"]["contrast"], abs=0.3)
    assert swap["flipped_pairs"] / swap["pairs"] == pytest.approx(theirs["swap"]["flip_fraction"], abs=0.001)
    assert {key: heldout[key] for key in ("flipped_pairs", "pairs")} == theirs["heldout"]
    if "marker" in theirs:
        marker = study.table("marker", name).summary
        assert {key: marker[key] for key in theirs["marker"]} == pytest.approx(theirs["marker"], abs=0.01)
