"""Grids and pairs as people save them: read as meant, or refused with the cause."""

import csv
import io
import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import tiny
from opclaims.errors import DataError
from opclaims.stimuli.domains import NLI_PAIRS, grid_domain, nli_domain
from opclaims.stimuli.grid_files import read_grid
from opclaims.stimuli.guard import TokenizedGrid
from opclaims.stimuli.nli_files import read_pairs
from opclaims.stimuli.tokens import Tokenizer
from opclaims.terms import Scale

HEADER = ["country", "capital", "language", "currency"]
ROWS = [
    ["Italy", "Rome", "Italian", "euro"],
    ["Chile", "Santiago", "Spanish", "peso"],
    ["Kenya", "Nairobi", "Swahili", "shilling"],
    ["Nepal", "Kathmandu", "Nepali", "rupee"],
]
FACTS = {row[0]: dict(zip(HEADER[1:], row[1:], strict=True)) for row in ROWS}
VERBS = [["sing", "sings", "sang"], ["take", "takes", "took"], ["fly", "flies", "flew"], ["see", "sees", "saw"]]
NUMBERS = [["n", "double", "square"], *([str(n), str(2 * n), str(n * n)] for n in range(3, 9))]


def saved(folder, rows, name="grid.csv", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    (folder / name).write_text(text.getvalue(), encoding="utf-8", newline="")
    return folder / name


def beside(name, values, first=False):
    extra = [name, *values]
    return [[cell, *row] if first else [*row, cell] for cell, row in zip(extra, [HEADER, *ROWS], strict=True)]


@pytest.mark.parametrize(
    "rows",
    [
        beside("", range(4), first=True),
        beside("Unnamed: 0", range(4), first=True),
        [[name.upper() for name in HEADER], *ROWS],
        [[name.title() for name in HEADER], *ROWS],
        [["Facts", "second draft", "do not share"], HEADER, *ROWS],
        [HEADER, *ROWS[:2], [name.title() for name in HEADER], *ROWS[2:]],
        [["sep=,"], [], HEADER, *ROWS, [], ["", "", "", ""]],
    ],
    ids=[
        "pandas index",
        "index saved twice",
        "capitals",
        "title case",
        "title with commas",
        "header repeated",
        "blank rows",
    ],
)
def test_a_wide_table_reads_as_the_clean_one(tmp_path, rows):
    assert read_grid(saved(tmp_path, rows)).answers == FACTS


@pytest.mark.parametrize("rule", ["---", ":--", " :-: "])
def test_a_markdown_table_reads_as_the_clean_one(tmp_path, rule):
    lines = ["```md", *(f"| {' | '.join(row)} |" for row in [HEADER, [rule] * 4, *ROWS]), "```"]
    (tmp_path / "grid.txt").write_text("\n".join(lines))
    assert read_grid(tmp_path / "grid.txt").answers == FACTS


TWO_READINGS = {
    "a source": (beside("source", ["atlas", "atlas", "web", "atlas"]), "'source' could be an operator or a remark"),
    "a constant": (beside("origin", ["atlas"] * 4), "'origin' .* every row has 'atlas'"),
    "links": (beside("page", [f"https://example.org/{at}" for at in range(4)]), "'page' .* holds 'https"),
    "dates": (beside("seen", [f"2024-03-0{at}" for at in range(1, 5)]), "'seen' .* holds '2024"),
    "an id": (beside("id", range(1, 5), first=True), "could be in the first column .*'id'.* or in 'country'"),
    "a filtered index": (beside("", [3, 8, 9, 14], first=True), "could be in the first column .* or in 'country'"),
    "columns reversed": ([row[::-1] for row in [HEADER, *ROWS]], "'currency'.* or in 'country'"),
    "a row of units": ([HEADER, ["name", "city", "word", "code"], *ROWS], "header could be line 1 .* or line 2"),
    "a title as wide": ([["Some", "facts", "of", "mine"], HEADER, *ROWS], "header could be line 1 .* or line 2"),
    "ticks": (beside("include", ["TRUE", "FALSE", "TRUE", "TRUE"]), "'include' .* only yes and no"),
    "a column saved twice": (beside("capital.1", "ABCD"), r"'capital\.1' could be an operator or a remark"),
    "a gap": ([HEADER, *ROWS, ["Malta", "?", "Maltese", "lira"]], r"line 6: '\?' could be an answer or a gap"),
    "a comment": (
        [HEADER, ["#Malta", "Valletta", "Maltese", "lira"], *ROWS],
        "'#Malta' could be an operand or a comment",
    ),
    "a second table": (
        [HEADER, *ROWS, [], ["animal", "young", "sound", "diet"]],
        "header could be line 1 .* or line 7",
    ),
    "a total": ([HEADER, *ROWS, ["Total", "4", "4", "4"]], "line 6: 'Total' could be an operand or a sum"),
}


@pytest.mark.parametrize("case", TWO_READINGS)
def test_a_table_with_two_readings_is_refused_until_its_columns_are_named(tmp_path, case):
    rows, message = TWO_READINGS[case]
    with pytest.raises(DataError, match=f"{message}.*--columns"):
        read_grid(saved(tmp_path, rows))
    assert FACTS.items() <= read_grid(saved(tmp_path, rows), columns=HEADER).answers.items()


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        VERBS,
        NUMBERS[1:],
        [["V1", "V2", "V3"], *VERBS],
        [["", 1, 2], *VERBS],
        [[*row[:3], row[2]] for row in ROWS],
    ],
)
def test_a_missing_header_is_named(tmp_path, rows):
    with pytest.raises(DataError, match=r"line 1: .*(the header could be missing|appears twice)"):
        read_grid(saved(tmp_path, rows))


@pytest.mark.parametrize("header", [["verb", "present", "past"], ["operand", "now", "then"], ["", "present", "past"]])
def test_a_header_that_is_spelt_like_its_rows_is_known_by_its_words(tmp_path, header):
    assert read_grid(saved(tmp_path, [header, *VERBS])).operands == [row[0] for row in VERBS]


def test_a_transposed_table_is_refused(tmp_path):
    rows = [["", "Dog", "Cat", "Cow"], ["young", "puppy", "kitten", "calf"], ["sound", "bark", "meow", "moo"]]
    with pytest.raises(DataError, match="could be operands or operators"):
        read_grid(saved(tmp_path, rows))


def test_a_cell_that_says_operand_does_not_cost_the_rows_above_it(tmp_path):
    with pytest.raises(DataError, match=r"header could be line 1 .* or line 4"):
        read_grid(saved(tmp_path, [HEADER, *ROWS[:2], ["Malta", "Valletta", "Operand", "lira"], *ROWS[2:]]))


def test_a_spreadsheets_error_is_no_answer(tmp_path):
    with pytest.raises(DataError, match="line 3: #N/A is a spreadsheet's error"):
        read_grid(saved(tmp_path, [HEADER, ROWS[0], ["Chile", "#N/A", "Spanish", "peso"], *ROWS[2:]]))


WESTERN = ["Perú", "Bogotá", "español", "€"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16", "utf-16-le"])
def test_a_table_reads_the_same_in_the_encodings_that_excel_saves(tmp_path, encoding):
    path = saved(tmp_path, [HEADER, *ROWS, WESTERN])
    clean = read_grid(path)
    path.write_text(path.read_text(encoding="utf-8"), encoding=encoding)
    assert read_grid(path) == clean


@pytest.mark.parametrize(
    "word",
    [
        "Москва".encode("cp1251"),
        "Αθήνα".encode("cp1253"),
        "北京".encode("gbk"),
        "東京".encode("cp932"),
        "서울".encode("cp949"),
        "złoty".encode("cp1250"),
        "Bucureşti".encode("cp1250"),
        "İstanbul".encode("cp1254"),
        "Bogotá".encode("mac-roman"),
        "Bogotá".encode() + " café".encode("cp1252"),
    ],
)
def test_one_word_in_another_encoding_is_refused_by_its_line(tmp_path, word):
    path = saved(tmp_path, [HEADER, *ROWS, ["Somewhere", "WORD", "Some", "coin"]])
    path.write_bytes(path.read_bytes().replace(b"WORD", word))
    with pytest.raises(DataError, match=f"line {len(ROWS) + 2}: not UTF-8"):
        read_grid(path)


free_text = st.text("abcXYZé保 ,;|\t\"'#-1\n", min_size=1, max_size=12).map(lambda text: f"q{text}z")
dialects = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "lineterminator": st.sampled_from(["\n", "\r\n"]),
    }
)


@settings(max_examples=300)
@given(
    st.lists(st.lists(free_text, min_size=4, max_size=4), min_size=3, max_size=6, unique_by=lambda row: row[0]),
    dialects,
    st.lists(free_text, max_size=4),
    st.sampled_from(["plain", "tidy", "indexed", "headerless", "notes"]),
)
def test_whatever_its_text_a_grid_is_read_as_meant_or_refused(tmp_path_factory, rows, dialect, title, form):
    meant = {row[0]: dict(zip(HEADER[1:], row[1:], strict=True)) for row in rows}
    table = {
        "plain": [HEADER, *rows],
        "tidy": [["operand", "operator", "answer"], *([at, *cell] for at in meant for cell in meant[at].items())],
        "indexed": [["", *HEADER], *([at, *row] for at, row in enumerate(rows))],
        "headerless": rows,
        "notes": [[*HEADER, "Notes"], *([*row, row[0]] for row in rows)],
    }[form]
    try:
        assert read_grid(saved(tmp_path_factory.getbasetemp(), [title, *table], **dialect)).answers == meant
    except DataError:
        assert title or form in ("headerless", "notes") or any(len({row[at] for row in rows}) == 1 for at in range(4))


@given(st.lists(st.tuples(free_text, free_text, free_text), min_size=1, max_size=5), dialects, st.lists(free_text))
@example([("qz", "q;1;z", "q\n1;1;z")] * 2, {"delimiter": ",", "quoting": csv.QUOTE_MINIMAL}, [])
def test_whatever_their_text_pairs_are_read_as_meant(tmp_path_factory, sentences, dialect, title):
    rows = [[premise, clean, f"{changed}!", "Negation", "CONTRADICTION"] for premise, clean, changed in sentences]
    header = ["Premise", "Clean", "Corrupted", "Operation", "Modified Label"]
    pairs = read_pairs(saved(tmp_path_factory.getbasetemp(), [title, header, *rows], **dialect))
    assert [[pair.premise, pair.clean, pair.corrupted] for pair in pairs] == [row[:3] for row in rows]


def toml(folder, frame, answers, space="false"):
    rows = "".join(f"{name} = {{ x = {one}, y = {other} }}\n" for name, (one, other) in answers.items())
    start = f'frames = ["{frame}"]\nspace_before_answer = {space}\noperators = {{ x = "x", y = "y" }}\n'
    (folder / "grid.toml").write_text(f"{start}[answers]\n{rows}")
    return read_grid(folder / "grid.toml")


def test_numbers_in_toml_stay_as_typed(tmp_path):
    grid = toml(tmp_path, "{op} {a}", {"a": ("+5", "1_000"), "b": ("0x1F", "1.50"), "c": ("2020-01-02", "-0")})
    assert [text for row in grid.answers.values() for text in row.values()] == [
        *["+5", "1_000", "0x1F", "1.50", "2020-01-02", "-0"]
    ]


@pytest.mark.parametrize(
    ("frame", "answer", "space", "prompt", "continuation"),
    [
        ("{op} of {a} is ", "2", "false", "x of a is ", "2"),
        ("{op} of {a} is", '" 2"', "false", "x of a is", " 2"),
        ("{op} of {a} is ", '"two"', "true", "x of a is", " two"),
        ("{op} of {a}:\\n", "2", "false", "x of a:\n", "2"),
    ],
)
def test_the_space_before_an_answer_is_kept_and_never_doubled(tmp_path, frame, answer, space, prompt, continuation):
    grid = toml(tmp_path, frame, dict.fromkeys("ab", (answer, answer)), space)
    assert (grid.prompt("a", "x"), grid.continuation("a", "x")) == (prompt, continuation)


def test_the_remedy_for_a_table_of_numbers_works(tmp_path):
    path, words = saved(tmp_path, NUMBERS), Tokenizer(tiny.tokenizer())
    dropped = TokenizedGrid(read_grid(path), words)
    assert not dropped.cells
    mended = TokenizedGrid(read_grid(path, dropped.remedy().split('"')[1]), words)
    assert (mended.texts[0][0], len(mended.cells)) == ("The double of 3 is ", 12)


@pytest.mark.parametrize("name", ["countries", "grid.toml"])
def test_a_template_that_would_not_be_used_is_refused(name):
    with pytest.raises(DataError, match="--template is for a table"):
        grid_domain(name, "{a}'s {op} is")


def test_a_large_file_is_refused_before_it_is_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(csv, "reader", None)
    (tmp_path / "grid.csv").write_text("country,capital,language\n" + "a,b,c\n" * 7_000_000)
    with pytest.raises(DataError, match="larger than the limit"):
        read_grid(tmp_path / "grid.csv")


PAIRS = [pair.model_dump() for pair in read_pairs(NLI_PAIRS)]


def lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.mark.parametrize("label_of", [lambda at: at >= 200, lambda at: at % 3 == 0], ids=["sorted", "in turn"])
def test_quick_scale_samples_a_users_pairs_in_their_labels_shares(tmp_path, label_of):
    labels = ["contradiction", "neutral"]
    records = [record | {"modified_label": labels[label_of(at % 300)]} for at, record in enumerate(PAIRS[:600])]
    task = nli_domain(lines(tmp_path / "pairs.jsonl", records)).at_scale(Scale.QUICK).stimuli
    assert sum(pair.modified_label == "neutral" for pair in task.pairs) == 40
    assert task.outline().startswith("120 of 600 pairs are measured")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"Premise": "Another."}, "the field 'premise' appears twice"),
        ({"baseline_lable": "neutral"}, "'baseline_lable' could be 'baseline_label'"),
        ({"premise": float("nan")}, "premise: Field required"),
        ({"clean": "#REF!"}, "#REF! is a spreadsheet's error"),
    ],
)
def test_a_pair_that_could_be_misread_is_refused(tmp_path, change, message):
    record = {key: value for key, value in PAIRS[0].items() if key != "baseline_label"} | change
    with pytest.raises(DataError, match=f"line 1: {message}"):
        read_pairs(lines(tmp_path / "pairs.jsonl", [record]))


def test_a_folder_that_holds_the_same_pairs_twice_is_refused(tmp_path):
    lines(tmp_path / "pairs.jsonl", PAIRS[:3])
    saved(tmp_path, [list(PAIRS[0]), *(record.values() for record in PAIRS[:3])], "export.csv")
    with pytest.raises(DataError, match=r"pairs\.jsonl, line 1: export\.csv has the same pair"):
        read_pairs(tmp_path)
