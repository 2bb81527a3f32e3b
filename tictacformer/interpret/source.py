"""The lines that compute a part of the model, read from its file as it is now."""

import ast
import inspect
import tokenize
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from types import CodeType

from tictacformer.errors import InputError


@dataclass(frozen=True)
class Line:
    number: int
    code: str
    comment: str
    marked: bool


@dataclass(frozen=True)
class Excerpt:
    file_name: str
    function_name: str
    lines: list[Line]
    is_running: bool  # False once the function has been edited since Python read it


def excerpt(function: Callable[..., object], tensors: Collection[str] = ()) -> Excerpt:
    """A function's body, with the statements marked that name one of `tensors`."""
    running: CodeType = inspect.unwrap(function).__code__
    path, name = Path(running.co_filename), running.co_qualname
    try:
        with tokenize.open(path) as file:
            text = file.read()
        tree, compiled, comments = _parse(text)
    except (OSError, SyntaxError, ValueError, tokenize.TokenError) as error:
        raise InputError(f"{path.name} cannot be read as Python just now.") from error
    code = next((code for code in _functions(compiled) if code.co_qualname == name), None)
    by_first_line = {
        min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)]): node
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef)
    }
    definition = by_first_line.get(code.co_firstlineno) if code else None
    if definition is None:
        raise InputError(f"{path.name} no longer has {name}. Restart the app to run your edit.")

    marked = {
        number
        for statement in ast.walk(definition)
        if isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Return)
        and any(isinstance(n, ast.Constant) and n.value in tensors for n in ast.walk(statement))
        for number in _line_numbers(statement)
    }
    lines, source = [], text.split("\n")
    for number in _line_numbers(definition):
        whole = source[number - 1]
        end = comments.get(number, len(whole))
        lines.append(
            Line(number, whole[definition.col_offset : end], whole[end:], number in marked)
        )
    return Excerpt(path.name, name, lines, code == running)


@lru_cache(maxsize=4)
def _parse(text: str) -> tuple[ast.Module, CodeType, dict[int, int]]:
    """The tree, its code, and by line the column at which a comment starts."""
    tree = ast.parse(text)
    tokens = tokenize.generate_tokens(iter(text.splitlines(keepends=True)).__next__)
    comments = dict(token.start for token in tokens if token.type == tokenize.COMMENT)
    return tree, compile(tree, "", "exec", dont_inherit=True), comments


def _functions(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _functions(constant)


def _line_numbers(statement: ast.stmt) -> range:
    return range(statement.lineno, (statement.end_lineno or statement.lineno) + 1)
