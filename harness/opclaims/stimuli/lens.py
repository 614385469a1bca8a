"""The stimuli of the operator paper's Appendix B."""

from pydantic import BaseModel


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
