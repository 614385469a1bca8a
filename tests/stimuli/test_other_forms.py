"""Fact tables as researchers have them: with gaps, long, nested, in a workbook, or a file for each relation."""

import json

import openpyxl
import pandas as pd
import pytest

import tiny
from opclaims.errors import DataError
from opclaims.stimuli.domains import grid_domain
from opclaims.stimuli.grid_files import read_grid
from opclaims.stimuli.guard import TokenizedGrid
from opclaims.stimuli.tokens import Tokenizer

FACTS = {
    "Italy": {"capital": "Rome", "language": "Italian", "currency": "euro"},
    "Chile": {"capital": "Santiago", "currency": "peso"},
    "Kenya": {"language": "Swahili", "currency": "shilling"},
    "Nepal": {"capital": "Kathmandu", "language": "Nepali", "currency": "rupee"},
    "Nauru": {"language": "Nauruan"},
}
WIDE = pd.DataFrame.from_dict(FACTS, "index").loc[list(FACTS)].rename_axis("country")
LONG = pd.DataFrame([(name, *fact) for name, row in FACTS.items() for fact in row.items()])


def long(*names):
    return LONG.set_axis(names, axis=1)


@pytest.mark.parametrize(
    ("name", "save", "columns"),
    [
        ("a.csv", WIDE.to_csv, ()),
        ("a.xlsx", lambda path: WIDE.to_excel(path, startrow=2, startcol=1), ()),
        ("a.json", lambda path: path.write_text(json.dumps(FACTS)), ()),
        ("a.json", lambda path: WIDE.to_json(path, orient="index"), ()),
        ("a.json", lambda path: WIDE.reset_index().to_json(path, orient="records"), ()),
        ("a.json", lambda path: long("subject", "relation", "object").to_json(path, orient="records"), ()),
        ("a.csv", long("Subject", "Relation", "Object").to_csv, ()),
        ("a.csv", WIDE.reset_index().melt("country").rename(columns={"country": "entity"}).to_csv, ()),
        ("a.xlsx", long("head", "predicate", "tail").to_excel, ()),
        ("a.csv", long("land", "what", "is")[["is", "what", "land"]].to_csv, ("land", "what", "is")),
    ],
)
def test_every_form_gives_the_same_cells(tmp_path, name, save, columns):
    save(tmp_path / name)
    grid = grid_domain(tmp_path / name, "{a}: {op} is", columns).stimuli
    assert (grid.answers, list(grid.operators)) == (FACTS, list(WIDE))
    assert grid.operands == list(FACTS)[:4]
    assert "with 2 gaps; 1 operand with fewer than two answers left out ('Nauru')" in grid.outline()
    tokens = TokenizedGrid(grid, Tokenizer(tiny.tokenizer()))
    assert len(tokens.all_cells) == 6 + 2 + 2 + 6


def with_text(frame, old, new):
    return lambda path: path.write_text(frame.to_csv().replace(old, new, 1))


def two_sheets(path):
    with pd.ExcelWriter(path) as book:
        WIDE.to_excel(book, sheet_name="old")
        WIDE.to_excel(book, sheet_name="new")


TIDY = long("operand", "operator", "answer")


@pytest.mark.parametrize(
    ("name", "save", "message"),
    [
        ("a.csv", with_text(WIDE, "Santiago,,", "Santiago,"), "line 3: it has fewer fields"),
        ("a.csv", WIDE.assign(later=["x", "y", "", "", ""]).to_csv, "'later' could be .* most rows leave it empty"),
        ("a.csv", with_text(TIDY, "capital", "captial"), "fewer than two operands link the operator 'captial'"),
        ("a.csv", with_text(TIDY, "Italy", "italy"), "'italy' and 'Italy' could be one name"),
        ("a.csv", lambda path: long("country", "what", "is").to_csv(path, index=False), "--columns"),
        ("a.json", WIDE.to_json, "could be operands or operators"),
        ("a.json", lambda path: path.write_text('{"Italy": {"capital": ["Rome"]}}'), "the entry 'Italy': expected"),
        ("a.json", lambda path: path.write_text("3"), "expected an object"),
        ("a.xlsx", two_sheets, "the sheets 'old', 'new' each hold a table"),
        ("a.xlsx", WIDE.replace("peso", "#N/A").to_excel, "row 3: #N/A is a spreadsheet's error"),
    ],
)
def test_what_could_pass_for_a_gap_or_be_read_two_ways_is_refused(tmp_path, name, save, message):
    save(tmp_path / name)
    with pytest.raises(DataError, match=message):
        read_grid(tmp_path / name)


def test_a_workbooks_numbers_have_no_added_digits(tmp_path):
    book = openpyxl.Workbook()
    for row in [["operand", "double", "tenth"], [3, 6.0, 0.1 + 0.2], [4, 8, "0.40"]]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    expected = {"3": {"double": "6", "tenth": "0.3"}, "4": {"double": "8", "tenth": "0.40"}}
    assert read_grid(tmp_path / "a.xlsx").answers == expected


@pytest.fixture
def relations(tmp_path):
    for operator, answers in WIDE.items():
        samples = [{"subject": name, "object": answer} for name, answer in answers.dropna().items()]
        templates = [f"In {{}} the {operator} is", f"{{}}'s {operator} is"]
        content = {"name": operator, "prompt_templates": templates, "properties": {}, "samples": samples}
        (tmp_path / f"{operator}.json").write_text(json.dumps(content))
    return tmp_path


def test_each_relation_of_a_folder_keeps_its_own_prompts(relations):
    grid = read_grid(relations)
    assert grid.answers == FACTS
    assert grid.prompt("Chile", "currency") == "In Chile the currency is"
    assert grid.reworded().prompt("Chile", "capital") == "Chile's capital is"


def test_a_bad_relation_is_named(relations):
    with pytest.raises(DataError, match="name its folder"):
        read_grid(relations / "capital.json")
    (relations / "capital.json").write_text((relations / "capital.json").read_text().replace("Chile", "Italy"))
    with pytest.raises(DataError, match=r"capital\.json: 'Italy' has two answers"):
        read_grid(relations)


def test_the_published_relations_keep_more_than_their_complete_countries(shared):
    grid = read_grid(shared("public/relations"))
    assert sum(len(answers) == 4 for answers in grid.answers.values()) == 12 < len(grid.operands)


def test_an_answer_that_merges_into_its_prompt_loses_only_its_own_cells(tmp_path):
    path = tmp_path / "a.toml"
    rows = {"Italy": ("ian", "!", "?"), "Japan": ("!", "?", ".")}
    answers = "\n".join(f'{name} = {{ a = "{a}", b = "{b}", c = "{c}" }}' for name, (a, b, c) in rows.items())
    path.write_text(
        f'frames = ["{{op}} {{a}} Ital"]\nspace_before_answer = false\noperators = {{ a = "a", b = "b", c = "c" }}\n'
        f"[answers]\n{answers}"
    )
    tokens = TokenizedGrid(read_grid(path), Tokenizer(tiny.tokenizer()))
    assert set(tokens.all_cells) - set(tokens.cells) == {(0, 1, 0), (0, 2, 0), (1, 0, 0), (2, 0, 0)}
    assert "4 dropped because an answer merges into the end of its prompt" in " ".join(tokens.diagnosis())
