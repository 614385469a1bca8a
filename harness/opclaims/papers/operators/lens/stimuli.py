"""The stimuli of the operator paper's Appendix B."""

from pathlib import Path

from pydantic import BaseModel

from opclaims.stimuli.files import read_toml


class Bridge(BaseModel):
    prompt: str
    hidden: list[str]  # entities that the reader must think of, and that the prompt never names


class Form(BaseModel):
    prompt: str
    right: str
    wrong: str


class LensStimuli(BaseModel):
    bridges: list[Bridge]
    forms: list[Form]
    nouns: list[str]
    frames: list[str]  # each ends in {noun}


def read_stimuli(path: Path) -> LensStimuli:
    return LensStimuli.model_validate(read_toml(path))
