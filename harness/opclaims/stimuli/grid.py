"""A grid: operands by operators, with the answers that are known and the frames that turn a cell into a prompt."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator, model_validator

from opclaims.errors import DataError
from opclaims.figures import counted
from opclaims.stimuli.base import Stimuli
from opclaims.stimuli.gaps import check_gaps
from opclaims.stimuli.guard import TokenizedGrid
from opclaims.stimuli.templates import end_of_last_field, fields, fill
from opclaims.stimuli.tokens import Tokenizer

DEFAULT_FRAME = "The {op} of {a} is"
MAX_OPERANDS = 2_000
MAX_OPERATORS = 20
MAX_SWAPS = 50_000  # ordered pairs of operators, times operands

Kind = Literal["relational", "arithmetic", "logic", "add-n"]
STRICT_TEXT = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)
_AsTyped = Annotated[str, StringConstraints(strip_whitespace=False)]


class Rewording(BaseModel):
    """Other words for the same operators."""

    model_config = STRICT_TEXT

    frame: _AsTyped
    operators: dict[str, str]


class Grid(Stimuli):
    model_config = STRICT_TEXT

    kind: Kind = "relational"
    frames: tuple[_AsTyped, ...] = Field((DEFAULT_FRAME,), min_length=1)
    operators: dict[str, str]  # name: the phrase that fills {op}
    answers: dict[str, dict[str, _AsTyped]]  # operand: operator: answer
    arguments: dict[str, dict[str, str]] = Field(default={})  # operand: its fields, if not just {a} = its name
    space_before_answer: bool = True
    syncretic: tuple[str, str] | None = None  # two operators that often share their answer
    rewording: Rewording | None = None

    @property
    def operands(self) -> list[str]:
        """Those that have two answers or more. A single one can be swapped with nothing."""
        return [operand for operand, answers in self.answers.items() if len(answers) > 1]

    @property
    def cells(self) -> list[tuple[str, str]]:
        """Each operand and operator that has an answer."""
        return [(operand, at) for operand in self.operands for at in self.operators if at in self.answers[operand]]

    @property
    def features(self) -> dict[str, bool]:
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
        if operator not in self.answers[operand]:
            raise DataError(f"{operand!r} has no answer for {operator!r}; a grid's `cells` are those that have one")
        answer = self.answers[operand][operator].rstrip()
        return " " + answer.lstrip() if self.space_before_answer else answer

    def reworded(self) -> "Grid":
        if self.rewording is None:
            raise ValueError("this grid has no rewording")
        phrases = {operator: self.rewording.operators[operator] for operator in self.operators}
        return self.model_copy(update={"frames": (self.rewording.frame,), "operators": phrases, "rewording": None})

    def outline(self) -> str:
        operand, operator = self.cells[0]
        prompt, answer = self.prompt(operand, operator), self.answers[operand][operator]
        size = f"{len(self.operands)} operands by the operators {', '.join(self.operators)}"
        if gaps := len(self.operands) * len(self.operators) - len(self.cells):
            size += f", with {counted(gaps, 'gap')}"
        if few := [repr(name) for name, answers in self.answers.items() if len(answers) < 2]:
            some = ", ".join(few[:3]) + ", ..." * (len(few) > 3)
            size += f"; {counted(len(few), 'operand')} with fewer than two answers left out ({some})"
        return f"{size}; the first prompt is {prompt!r}, and its answer {answer!r}"

    def diagnosis(self, tokenizer: Tokenizer) -> Iterator[str]:
        return TokenizedGrid(self, tokenizer).diagnosis()

    def tokenized(self, tokenizer: Tokenizer) -> dict[str, tuple[object, object]]:
        wordings = [TokenizedGrid(self, tokenizer, frame) for frame in range(len(self.frames))]
        wordings += [TokenizedGrid(self.reworded(), tokenizer)] if self.rewording else []
        return {
            f"{operand} / {operator}": (
                [(each.texts[row][column], each.golds[row][column]) for each in wordings],
                [(each.prompts[row][column], each.answers[row][column]) for each in wordings],
            )
            for row, operand in enumerate(self.operands)
            for column, operator in enumerate(self.operators)
            if operator in self.answers[operand]
        }

    def _template(self, operator: str, frame: int) -> str:
        template = self.frames[frame].replace("{op}", self.operators[operator])
        return template.rstrip(" ") if self.space_before_answer else template  # one space, which goes with the answer

    def _fields(self, operand: str) -> dict[str, str]:
        return self.arguments.get(operand, {"a": operand})

    @field_validator("operators", "answers", mode="before")
    @classmethod
    def _check_names(cls, given: object) -> object:
        """Names lose their outer spaces, and two that then agree would become one."""
        if isinstance(given, dict) and len(names := Counter(str(name).strip() for name in given)) < len(given):
            raise ValueError(f"{names.most_common(1)[0][0]!r} appears twice")
        return given

    @field_validator("answers", mode="before")
    @classmethod
    def _without_gaps(cls, given: Any) -> Any:
        """An answer that is null or blank is none."""
        if not (isinstance(given, dict) and all(isinstance(row, dict) for row in given.values())):
            return given
        return {
            operand: {
                operator: answer for operator, answer in row.items() if answer is not None and str(answer).strip()
            }
            for operand, row in given.items()
        }

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name, count, limit in (
            ("operands with two answers or more", len(self.operands), MAX_OPERANDS),
            ("operators", len(self.operators), MAX_OPERATORS),
        ):
            if not 2 <= count <= limit:
                raise ValueError(f"a grid has 2 to {limit} {name}, and this one has {count}")
        if (swaps := len(self.operands) * len(self.operators) * (len(self.operators) - 1)) > MAX_SWAPS:
            raise ValueError(f"its operands and ordered pairs make {swaps:,} cells, past the limit of {MAX_SWAPS:,}")
        for operand, answers in self.answers.items():
            if unknown := answers.keys() - self.operators.keys():
                raise ValueError(f"operand {operand!r} answers {min(unknown)!r}, which is not an operator")
        if any(len(answers) < len(self.operators) for answers in self.answers.values()):
            check_gaps(self.answers, self.operators)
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
                for operand in self.operands:
                    if unknown := used - self._fields(operand).keys():
                        raise ValueError(f"the template {frame!r} uses {{{min(unknown)}}}, which {operand!r} lacks")
