"""Read a folder of relations, as evandez/relations publishes them: a file each, with its own prompts."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from opclaims.errors import DataError
from opclaims.stimuli.files import read_grid_json, validate
from opclaims.stimuli.grid import MAX_OPERATORS, STRICT_TEXT


class _Fact(BaseModel):
    model_config = STRICT_TEXT | {"extra": "ignore"}

    subject: str = Field(min_length=1)
    object: str | None


class _Relation(BaseModel):
    name: str = ""
    prompt_templates: list[str] = Field(min_length=1)
    samples: list[_Fact]


def from_relations(folder: Path) -> dict[str, Any]:
    """Each relation's first prompt is measured. Their second ones, if all have one, are the rewording."""
    paths = sorted(at for at in folder.iterdir() if at.suffix.lower() == ".json" and not at.name.startswith("."))
    if not 2 <= len(paths) <= MAX_OPERATORS:
        raise DataError(f"{folder}: a grid needs 2 to {MAX_OPERATORS} relations' .json files, and it has {len(paths)}")
    prompts: dict[str, list[str]] = {}
    answers: dict[str, dict[str, str]] = {}
    for path in paths:
        relation = validate(_Relation, read_grid_json(path), path)
        if (name := relation.name.strip() or path.stem) in prompts:
            raise DataError(f"{path}: another file of the folder is named {name!r} too")
        prompts[name] = [_frame(template, path) for template in relation.prompt_templates[:2]]
        for fact in (fact for fact in relation.samples if fact.object):
            if (earlier := answers.setdefault(fact.subject, {}).setdefault(name, str(fact.object))) != fact.object:
                raise DataError(f"{path}: {fact.subject!r} has two answers, {earlier!r} and {fact.object!r}")
    first, second = ({name: own[at] for name, own in prompts.items() if len(own) > at} for at in (0, 1))
    rewording = {"frame": "{op}", "operators": second} if len(second) == len(first) else None
    return {"frames": ["{op}"], "operators": first, "answers": answers, "rewording": rewording}


def _frame(template: str, path: Path) -> str:
    if "{}" not in template:
        raise DataError(f"{path}: the prompt {template!r} has no {{}} for the subject")
    return template.replace("{}", "{a}")
