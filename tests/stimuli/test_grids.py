import json

import pytest
from transformers import AutoTokenizer

import tiny
from opclaims.errors import DataError
from opclaims.runs.plan import Plan
from opclaims.stimuli.domains import grid_domain
from opclaims.stimuli.grid import Grid
from opclaims.stimuli.grid_files import read_grid
from opclaims.stimuli.guard import TokenizedGrid
from opclaims.stimuli.tokens import Tokenizer

ANSWERS = {"Namibia": {"code": "NA", "spy": "007"}, "Côte d'Ivoire": {"code": "None", "spy": "1.50"}}
TIDY = "operand,operator,answer\nNamibia,code,NA\nNamibia,spy,007\nCôte d'Ivoire,code,None\nCôte d'Ivoire,spy,1.50\n"
WIDE = "country,code,spy\nNamibia,NA,007\nCôte d'Ivoire,None,1.50\n"
TOML = """operators = { code = "code", spy = "spy" }
[answers]
Namibia = { code = "NA", spy = "007" }
"Côte d'Ivoire" = { code = "None", spy = 1.50 }
"""
AUTHORS = {
    "meta": {"template": "The {op} of {a} is", "operators": {"code": "code", "spy": "spy"}},
    "items": {name: {"args": {"a": name}, "answers": answers} for name, answers in ANSWERS.items()},
}


def saved(folder, name, text):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", TIDY),
        ("a.csv", WIDE),
        ("a.toml", TOML),
        ("a.json", json.dumps(AUTHORS)),
        ("a.csv", TIDY.replace("ô", "o\u0302", 1).replace("e d", "e\xa0d")),
        ("a.TSV", TIDY.replace(",", "\t")),
        ("a.csv", "\ufeff" + WIDE.replace(",", ";").replace("\n", "\r\n")),
        (
            "a.csv",
            "My grid, second draft\n\n" + TIDY.replace("operand,operator,answer", "Operand, OPERATOR ,Answer") + ",,\n",
        ),
        ("a.csv", "My grid,,\n" + WIDE.replace("country", "")),
        ("a.csv", "".join(f",{line},\n" for line in WIDE.splitlines())),
        ("a.csv", "".join(f"{index or ''},{line}\n" for index, line in enumerate(TIDY.splitlines()))),
    ],
)
def test_every_form_of_a_grid_reads_the_same_with_answers_as_typed(tmp_path, name, text):
    assert read_grid(saved(tmp_path, name, text)) == Grid(operators={"code": "code", "spy": "spy"}, answers=ANSWERS)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", TIDY.replace("Namibia,spy,007\n", ""), r"a\.csv: a grid has 2 .* operands with two answers or more"),
        ("a.csv", TIDY + "Namibia,spy,008\n", "line 6: 'Namibia' has two answers"),
        ("a.csv", TIDY.replace("1.50", "1,50"), "line 5: '50' stands in a column that has no header"),
        ("a.csv", TIDY.replace("answer", "result"), "needs the columns operand, operator, answer"),
        ("a.csv", TIDY.replace("NA", '"NA'), "line 5: unexpected end of data"),
        ("a.csv", bytes(range(256)), "not text"),
        ("a.csv", WIDE.replace("spy", "Notes"), "'Notes' could be an operator or a remark"),
        ("a.csv", "", "expected a header"),
        ("a.csv", WIDE + "".join(f"{at},a,b\n" for at in range(2000)), "2 to 2000 operands"),
        ("a.toml", TOML + "[", r"a\.toml: .*"),
        ("a.toml", 'frames = ["The {op} of {b} is"]\n' + TOML, r"uses \{b\}"),
        ("a.toml", 'frame = "x"\n' + TOML, "frame: Extra inputs"),
        ("a.json", '{"meta": 1,\n"meta": 2}', "'meta' appears twice"),
        ("a.xlsx", "", "cannot be read as a workbook"),
        ("a.pdf", "", "a grid is a .toml"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_grid_is_refused_with_the_place_and_cause(tmp_path, name, text, message):
    with pytest.raises(DataError, match=message):
        read_grid(saved(tmp_path, name, text))


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(5_000_001)
    with pytest.raises(DataError, match="limit of 5 MB"):
        read_grid(tmp_path / "a.csv")


def test_braces_in_an_operand_stay_text():
    grid = Grid(operators={"x": "x", "y": "y"}, answers={name: {"x": "1", "y": "2"} for name in ("{op}", "{a.b}")})
    assert [grid.prompt(name, "x") for name in grid.operands] == ["The x of {op} is", "The x of {a.b} is"]


def test_two_files_of_one_name_are_two_domains(tmp_path):
    paths = [tmp_path / folder / "countries.csv" for folder in "ab"]
    for path in paths:
        path.parent.mkdir()
        path.write_text(WIDE)
    domains = Plan({"domain": ["countries", *map(str, paths)]}, "").all_domains
    assert len({domain.folder for domain in domains}) == len({domain.name for domain in domains}) == 3
    assert [domain.shipped for domain in domains] == [True, False, False]


def test_qwen3s_tokenizer_gives_the_papers_cells_and_coverage(shared):
    tokenizer = Tokenizer(AutoTokenizer.from_pretrained(shared("tokenizers/qwen3")))
    countries, animals = (TokenizedGrid(grid_domain(name).stimuli, tokenizer) for name in ("countries", "animals"))
    assert len(countries.cells) == 224
    assert (countries.coverage, animals.coverage) == pytest.approx((0.92, 0.62), abs=0.006)


def test_the_guard_drops_an_answer_that_starts_with_a_bare_space():
    grid = Grid(
        operators={"name": "name", "number": "number"}, answers={at: {"name": "Rome", "number": "12"} for at in "ab"}
    )
    tokens = TokenizedGrid(grid, Tokenizer(tiny.tokenizer()))
    assert not tokens.cells
    assert "bare space" in tokens.why_dropped(tokens.all_cells[0])


@pytest.mark.parametrize("frame", range(3))
@pytest.mark.parametrize("words", ["qwen3", "phi-3-mini", "bos"])
def test_the_entity_token_ends_the_operand_in_any_frame(shared, words, frame):
    own = tiny.tokenizer(bos=True) if words == "bos" else AutoTokenizer.from_pretrained(shared(f"tokenizers/{words}"))
    tokens = TokenizedGrid(grid_domain("countries").stimuli, Tokenizer(own), frame)
    for operand, prompts, positions in zip(tokens.operands, tokens.prompts, tokens.entity_positions(), strict=True):
        for prompt, position in zip(prompts, positions, strict=True):
            assert own.decode(prompt[: position + 1]).endswith(operand)
            assert (position == len(prompt) - 2) == (frame != 1)
