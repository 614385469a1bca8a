"""A criterion as it is written: to quote it, and to see when it has been changed. No verdict rests on this."""

import ast
import inspect
import textwrap
from collections.abc import Callable
from functools import cached_property
from typing import Any

from opclaims.digests import digest
from opclaims.judging.tracing import called
from opclaims.signatures import parameters_of


class Wording:
    """Of a function, with the functions of its module that it calls and the constants that they name."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._steps: list[ast.stmt] = []
        self._constants: dict[str, object] = {}
        functions = [function]
        for each in functions:
            known = each.__globals__ | dict(inspect.getclosurevars(each).nonlocals)
            known |= {name: at.default for name, at in parameters_of(each).items()}
            steps = list(map(_WithoutWords(known).visit, _body(each)))
            self._steps += steps
            for name in sorted({node.id for step in steps for node in ast.walk(step) if isinstance(node, ast.Name)}):
                if inspect.isfunction(value := known.get(name)):
                    functions += [value] * (value.__globals__ is function.__globals__ and value not in functions)
                elif _is_plain(value):
                    self._constants[name] = value

    @cached_property
    def asserts(self) -> dict[range, str]:
        """Each one's condition, by its lines in the file."""
        nodes = (node for step in self._steps for node in ast.walk(step) if isinstance(node, ast.Assert))
        ordered = sorted(nodes, key=lambda node: node.lineno)
        return {range(node.lineno, (node.end_lineno or 0) + 1): ast.unparse(node.test) for node in ordered}

    @cached_property
    def digest(self) -> str:
        """Blind to comments, docstrings and layout."""
        return digest(list(map(ast.unparse, self._steps)), repr(self._constants))[:12]


def _body(function: Callable[..., Any]) -> list[ast.stmt]:
    if function.__name__ == "<lambda>":
        return []
    lines, first = inspect.getsourcelines(function)
    definition: Any = ast.increment_lineno(ast.parse(textwrap.dedent("".join(lines))), first - 1).body[0]
    return list(definition.body[ast.get_docstring(definition) is not None :])


class _WithoutWords(ast.NodeTransformer):
    """What a number is `called` is no part of a criterion."""

    def __init__(self, known: dict[str, Any]) -> None:
        self._known = known

    def visit_Call(self, node: ast.Call) -> Any:
        is_named = isinstance(node.func, ast.Name) and self._known.get(node.func.id) is called and len(node.args) == 2
        return self.visit(node.args[1]) if is_named else self.generic_visit(node)


def _is_plain(value: object) -> bool:
    if isinstance(value, list | tuple | dict):
        return all(map(_is_plain, value.items() if isinstance(value, dict) else value))
    return isinstance(value, int | float | str)
