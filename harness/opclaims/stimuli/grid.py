"""A grid: operands by operators, with an answer in every cell and the frames that turn a cell into a prompt."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from opclaims.stimuli.templates import end_of_last_field, fields, fill

DEFAULT_FRAME = "The {op} of {a} is"
MAX_OPERANDS = 2_000
MAX_OPERATORS = 20
MAX_SWAPS = 50_000  # ordered pairs of operators, times operands

Kind = Literal["relational", "arithmetic", "logic", "add-n"]
STRICT_TEXT = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)


class Rewording(BaseModel):
    """Other words for the same operators."""

    model_config = STRICT_TEXT

    frame: str
    operators: dict[str, str]


class Grid(BaseModel):
    model_config = STRICT_TEXT

    kind: Kind = "relational"
    frames: tuple[str, ...] = Field((DEFAULT_FRAME,), min_length=1)
    operators: dict[str, str]  # name: the phrase that fills {op}
    answers: dict[str, dict[str, str]]  # operand: operator: answer
    arguments: dict[str, dict[str, str]] = {}  # operand: its fields, where they are not just {a} = its name
    space_before_answer: bool = True
    syncretic: tuple[str, str] | None = None  # two operators that often share their answer
    rewording: Rewording | None = None

    @property
    def operands(self) -> list[str]:
        return list(self.answers)

    @property
    def features(self) -> dict[str, bool]:
        """What claims may ask for."""
        return {
            "frames": len(self.frames) > 1,
            "rewording": self.rewording is not None,
            "syncretic": self.syncretic is not None,
            "third operator": len(self.operators) > 2,
        }

    def prompt(self, operand: str, operator: str, frame: int = 0) -> str:
        return fill(self._template(operator, frame), self._fields(operand))

    def entity_end(self, operand: str, operator: str, frame: int = 0) -> int:
        """The character offset just past the operand's last mention in its prompt."""
        return end_of_last_field(self._template(operator, frame), self._fields(operand))

    def continuation(self, operand: str, operator: str) -> str:
        return " " * self.space_before_answer + self.answers[operand][operator]

    def reworded(self) -> "Grid":
        if self.rewording is None:
            raise ValueError("this grid has no rewording")
        phrases = {operator: self.rewording.operators[operator] for operator in self.operators}
        return self.model_copy(update={"frames": (self.rewording.frame,), "operators": phrases, "rewording": None})

    def _template(self, operator: str, frame: int) -> str:
        return self.frames[frame].replace("{op}", self.operators[operator])

    def _fields(self, operand: str) -> dict[str, str]:
        return self.arguments.get(operand, {"a": operand})

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name, count, limit in (
            ("operands", len(self.answers), MAX_OPERANDS),
            ("operators", len(self.operators), MAX_OPERATORS),
        ):
            if not 2 <= count <= limit:
                raise ValueError(f"a grid has 2 to {limit} {name}, and this one has {count}")
        if (swaps := len(self.answers) * len(self.operators) * (len(self.operators) - 1)) > MAX_SWAPS:
            raise ValueError(f"its operands and ordered pairs make {swaps:,} cells, past the limit of {MAX_SWAPS:,}")
        for operand, answers in self.answers.items():
            if missing := [operator for operator in self.operators if not answers.get(operator)]:
                raise ValueError(f"missing cell: operand {operand!r} has no answer for operator {missing[0]!r}")
            if unknown := answers.keys() - self.operators.keys():
                raise ValueError(f"operand {operand!r} answers {min(unknown)!r}, which is not an operator")
        if self.syncretic and len(set(self.syncretic) & self.operators.keys()) != 2:
            raise ValueError("syncretic must name two of the operators")
        if self.rewording:
            if self.rewording.operators.keys() != self.operators.keys():
                raise ValueError("the rewording must have a phrase for each operator, and no others")
            self.reworded()._check_frames()
        self._check_frames()
        return self

    def _check_frames(self) -> None:
        for index, frame in enumerate(self.frames):
            if "op" not in fields(frame):
                raise ValueError(f"the template {frame!r} has no {{op}}")
            for operator in self.operators:
                if not (used := set(fields(self._template(operator, index)))):
                    raise ValueError(f"the template {frame!r} never mentions the operand, {{a}}")
                for operand in self.answers:
                    if unknown := used - self._fields(operand).keys():
                        raise ValueError(f"the template {frame!r} uses {{{min(unknown)}}}, which {operand!r} lacks")
