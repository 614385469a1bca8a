import csv
import json
from collections import Counter

import pytest

from opclaims.errors import DataError
from opclaims.folders import DATA
from opclaims.stimuli.domains import NLI_PAIRS, nli_domain
from opclaims.stimuli.nli import OPERATIONS
from opclaims.stimuli.nli_files import read_pairs, read_prompt

PAIRS, CROSSED = read_pairs(NLI_PAIRS), read_pairs(DATA / "nli" / "crossed.jsonl")
CALIBRATION = read_pairs(DATA / "nli" / "calibration.jsonl")
RECORDS = [pair.model_dump() for pair in PAIRS[::30]]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_there_are_300_pairs_of_each_operation_over_six_themes():
    assert Counter(pair.operation for pair in PAIRS) == dict.fromkeys(OPERATIONS, 300)
    for path in NLI_PAIRS.iterdir():
        themes = [json.loads(line)["theme"] for line in path.read_text().splitlines()]
        assert list(Counter(themes).values()) == [50] * 6
        assert list(Counter(themes[:60]).values()) == [10] * 6


def test_each_pair_differs_in_exactly_its_span():
    for pair in PAIRS + CROSSED + CALIBRATION + read_pairs(DATA / "nli" / "hypernyms.jsonl"):
        assert pair.clean.count(pair.original_span) == 1, pair.id
        assert pair.clean.replace(pair.original_span, pair.modified_span) == pair.corrupted, pair.id


def test_labels_follow_the_papers_mapping():
    expected = dict(zip(OPERATIONS, ["contradiction"] * 3 + ["neutral"] * 3, strict=True))
    assert all(
        (pair.baseline_label, pair.modified_label) == ("entailment", expected[pair.operation])
        for pair in PAIRS + CROSSED + CALIBRATION
    )


def test_no_premise_repeats_and_substitutions_vary():
    assert len({pair.premise.lower() for pair in PAIRS + CROSSED}) == 2100
    substitutions = {
        (pair.operation, frozenset({pair.original_span.lower(), pair.modified_span.lower()})) for pair in PAIRS
    }
    counts = Counter(operation for operation, _ in substitutions)
    assert min(counts[name] for name in ("antonymy", "abstraction", "specification", "co-hyponymy")) >= 150


def test_the_crossed_set_puts_300_sentences_under_every_operation():
    assert len({(pair.premise, pair.clean) for pair in CROSSED}) == 300
    assert len({(pair.premise, pair.operation) for pair in CROSSED}) == len(CROSSED) == 1800


def test_json_json_lines_and_tables_read_the_same(tmp_path):
    (tmp_path / "a.jsonl").write_text("\n" + lines(record | {"note": [1]} for record in RECORDS))
    (tmp_path / "a.json").write_text(json.dumps(RECORDS, indent=2))
    with (tmp_path / "a.csv").open("w", newline="") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerows([["Pairs"], [name.replace("_", " ").title() for name in RECORDS[0]]])
        writer.writerows((record | {"modified_label": record["modified_label"].upper()}).values() for record in RECORDS)
    assert {read_pairs(path) for path in tmp_path.iterdir()} == {PAIRS[::30]}


def test_a_users_file_may_be_unlike_ours(shared):
    task = nli_domain(shared("public/nli_public.jsonl")).stimuli
    assert len(task.pairs) == 864
    assert len({pair.premise for pair in task.pairs}) < 864
    assert task.features["six operations"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lines(RECORDS[:2]) + "{oops\n", "line 3: not valid JSON"),
        (lines([RECORDS[0], RECORDS[1] | {"clean": ""}]), "line 2: clean: Field required"),
        (lines([RECORDS[0] | {"modified_label": "maybe"}]), "line 1: modified_label"),
        (
            lines([RECORDS[0] | {"corrupted": RECORDS[0]["clean"]}]),
            "line 1: the clean and corrupted hypotheses are the same",
        ),
        (lines(RECORDS[:10]), "operations can be compared, and there are 1"),
        (lines(RECORDS[:12]), "'antonymy' has 2 pairs, and each needs 10"),
        ("{}\n" * 50_001, "limit of 50,000 pairs"),
        ("", "no pairs"),
    ],
    ids=range(8),
)
def test_bad_pairs_are_refused_with_the_place_and_cause(tmp_path, text, message):
    (tmp_path / "pairs.jsonl").write_text(text)
    with pytest.raises(DataError, match=rf"pairs\.jsonl.*{message}"):
        nli_domain(tmp_path / "pairs.jsonl")


def test_a_prompt_must_use_both_sentences(tmp_path):
    (tmp_path / "prompt.txt").write_text("{premise} So?")
    with pytest.raises(DataError, match=r"prompt\.txt: .*\{hypothesis\}"):
        read_prompt(tmp_path / "prompt.txt")


def test_the_default_prompts_examples_are_not_in_the_data():
    prompt = (DATA / "nli" / "prompts" / "six-shot.toml").read_text()
    assert not any(pair.premise in prompt for pair in PAIRS + CROSSED)
