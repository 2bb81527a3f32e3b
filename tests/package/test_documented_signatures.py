"""Every argument that the reference names can be given as named."""

import inspect
import re
from importlib import import_module

import pytest
from support import ROOT

from tictacformer import ClassicGame, FadingGame
from tictacformer.evaluation.predictions import Prediction
from tictacformer.ultimate import Agent, UltimateGame

# A call that is not a name in its package is a method of one or more of these.
CLASSES = {
    "tictacformer": (FadingGame, ClassicGame, UltimateGame, Prediction),
    "tictacformer.ultimate": (UltimateGame, Agent),
}


def documented():
    calls, package = set(), None
    for line in (ROOT / "docs" / "reference.md").read_text("utf-8").splitlines():
        if heading := re.match(r"\| `(tictacformer[.\w]*)`", line):
            package = heading[1]
        elif not line.startswith("|"):
            package = None
        elif package:
            first_cell = line.split(" | ")[0]
            calls |= {(package, call) for call in re.findall(r"`(\w+\(.*?\))`", first_cell)}
    return sorted(calls)


def functions(package, name):
    if "." not in name and hasattr(module := import_module(package), name):
        return [getattr(module, name)]
    method = name.rpartition(".")[2]
    return [getattr(owner, method) for owner in CLASSES[package] if hasattr(owner, method)]


@pytest.mark.parametrize(("package", "call"), documented())
def test_each_documented_argument_is_a_keyword(package, call):
    name, _, listed = call.removesuffix(")").partition("(")
    arguments = [argument.partition("=")[0] for argument in listed.split(", ") if argument]
    found = functions(package, name)
    assert found
    for function in found:
        keywords = {argument: None for argument in arguments if not argument.startswith("*")}
        inspect.signature(function).bind_partial(**keywords)
