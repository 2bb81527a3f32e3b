"""Is this model's `forward` the one that the proof reasons about?

Trying some contexts cannot tell, since a change may show in only one of two billion. So we look at
the code and the layers themselves, and refuse anything that is not known to be standard.
"""

import ast
import hashlib
import inspect
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import torch
from torch import nn

from tictacformer.errors import InputError
from tictacformer.model import alternatives, transformer
from tictacformer.model.transformer import Transformer, untrained

# The `code_digest` of the files that network.py restates. After a change to one of them, make
# network.py do the same arithmetic, and only then put the new digest here.
KNOWN_CODE = {
    transformer: "5f2b682cacc8df8c",
    alternatives: "a455fb11a817ac6d",
}


def check_standard(model: nn.Module) -> Transformer:
    """The model, if the proof can speak for it."""
    if type(model) is not Transformer:
        raise not_standard(f"it is a {type(model).__name__}, and not a plain Transformer")
    if model.config.depth > 1:
        raise InputError(
            f"The proof is for one block, and this model has {model.config.depth}. "
            "Use `evaluate`, which can certify any model."
        )
    for reason in _differences(model):
        raise not_standard(reason)
    return model


def not_standard(reason: str) -> InputError:
    return InputError(
        "The proof reasons about the standard forward pass, and this model's may differ: "
        f"{reason}. Undo that, or use `evaluate`, which can certify any model."
    )


def code_digest(module: ModuleType) -> str:
    """A hash of a file's code. Comments, docstrings, layout and `untrained` do not count."""
    return hashlib.sha256(" ".join(_words(_syntax(module))).encode()).hexdigest()[:16]


def _differences(model: Transformer) -> Iterator[str]:
    for module, known in KNOWN_CODE.items():
        if code_digest(module) != known:
            yield f"model/{Path(inspect.getfile(module)).name} has been edited"
        for name in _replaced_functions(module):
            yield f"{name} has been replaced"
    hooks = nn.modules.module
    if hooks._global_forward_hooks or hooks._global_forward_pre_hooks:
        yield "a hook is registered for all PyTorch modules"

    usual = dict(untrained(model.config).named_modules())
    layers = dict(model.named_modules(remove_duplicate=False))
    for name in usual | layers:
        part = name or "the model"
        if name not in usual or type(layers.get(name)) is not type(usual[name]):
            yield f"{part} is not the layer that its config builds"
        else:
            yield from (f"{part} {how}" for how in _layer_differences(layers[name], usual[name]))


def _layer_differences(layer: nn.Module, usual: nn.Module) -> Iterator[str]:
    if layer._forward_hooks or layer._forward_pre_hooks:
        yield "has a PyTorch hook"
    if not isinstance(layer, nn.ModuleList) and not _is_from(type(layer).forward, type(layer)):
        yield "has had its class's forward replaced"
    settings = {name for name in vars(usual) if not name.startswith("_")} - {"training"}
    for name in sorted(settings | {name for name, value in vars(layer).items() if callable(value)}):
        if vars(layer).get(name) != vars(usual).get(name):
            yield f"has a changed `{name}`"
    weights = [
        {name: (type(w), w.dtype, w.shape) for name, w in each.named_parameters(recurse=False)}
        for each in (layer, usual)
    ]
    if weights[0] != weights[1]:
        yield "has weights that are not the float32 ones that its config builds"
    for name, table in usual.named_buffers(recurse=False):
        if not torch.equal(getattr(layer, name).cpu(), table):
            yield f"has a changed `{name}`"


def _replaced_functions(module: ModuleType) -> Iterator[str]:
    """Those that the file defines, but whose code now comes from elsewhere."""
    for node in _syntax(module).body:
        if isinstance(node, ast.FunctionDef) and not _is_from(getattr(module, node.name), module):
            yield node.name
        elif isinstance(node, ast.ClassDef):
            for name, member in vars(getattr(module, node.name)).items():
                if callable(member) and not _is_from(member, module):
                    yield f"{node.name}.{name}"


def _is_from(function: object, home: ModuleType | type) -> bool:
    return inspect.isfunction(function) and function.__code__.co_filename == inspect.getfile(home)


def _syntax(module: ModuleType) -> ast.Module:
    return ast.parse(Path(inspect.getfile(module)).read_bytes())


def _words(node: object) -> Iterator[str]:
    """Unlike `ast.dump`, this is the same in every Python version."""
    if isinstance(node, list):
        for each in node:
            yield from _words(each)
    elif not isinstance(node, ast.AST):
        yield repr(node)
    elif not (
        _is_docstring(node) or (isinstance(node, ast.FunctionDef) and node.name == "untrained")
    ):
        yield f"{type(node).__name__}("
        for name, value in ast.iter_fields(node):
            if value is not None and value != []:
                yield name
                yield from _words(value)
        yield ")"


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
