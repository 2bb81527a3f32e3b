"""`--model-file`: train and open models with an edited copy of transformer.py.

A checkpoint records the name and digest of the file that it was trained with, and never its code.
It opens only with a file that the user has named, and whose digest is the same.
"""

import hashlib
import io
import json
import os
import sys
import tokenize
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType

from torch import nn

from tictacformer.errors import InputError, check_path, quote
from tictacformer.model.config import MODEL_FILES_VARIABLE, ModelConfig
from tictacformer.model.transformer import Transformer, untrained
from tictacformer.storage.files import read_bytes, write_bytes
from tictacformer.torch_helpers import torch_defaults

KEPT_SUFFIX = ".model.py"  # of the copy that is saved beside a checkpoint
MAX_BYTES = 1_000_000


@dataclass(frozen=True)
class ModelFile:
    """An imported copy of transformer.py."""

    path: Path
    source: str
    digest: str  # SHA-256 of the source without its comments and blank lines
    module: ModuleType

    @property
    def record(self) -> dict[str, str]:
        """What a checkpoint stores about this file."""
        return {"name": self.path.name, "digest": self.digest}

    @property
    def setting(self) -> str:
        """What a run's settings store. It has no name, so that the run's copy can resume it."""
        return f"sha256 {self.digest[:12]}"

    def keep_beside(self, checkpoint: Path) -> None:
        if digest_of_copy(checkpoint) != self.digest:
            write_bytes(checkpoint.with_suffix(KEPT_SUFFIX), self.source.encode())


class _AsTransformer(Transformer):
    """The base class that a copy's `Transformer` is given, in place of `nn.Module`.

    Its models then pass `isinstance(model, Transformer)`, so the lab and the app accept them. Code
    that relies on the stock arithmetic, such as the proof, asks `type(model) is Transformer`.
    """

    def __init__(self) -> None:
        nn.Module.__init__(self)  # The copy builds its own layers.


_by_class: dict[type, ModelFile] = {}


def new_model(config: ModelConfig, seed: int = 0, file: ModelFile | None = None) -> Transformer:
    """An untrained float32 model on the CPU, from `file`'s code or else from transformer.py."""
    with torch_defaults():
        model: Transformer = (file.module.untrained if file else untrained)(config, seed)
    return model


def model_file_of(model: nn.Module) -> ModelFile | None:
    """The file that defines this model's class, if that is a model file."""
    return _by_class.get(type(model))


def import_model_file(path: str | os.PathLike[str]) -> ModelFile:
    """Run a file that the user has named. A command keeps to the text that it first read."""
    path = check_path("model_file", path)
    for file in named_files():
        if file.path == path.absolute():
            return file
    return _read(path)


@contextmanager
def using_model_files(paths: Sequence[Path]) -> Iterator[None]:
    """Let checkpoints open with these files, in this process and in those that it starts."""
    before = os.environ.get(MODEL_FILES_VARIABLE, "[]")
    _named.cache_clear()
    os.environ[MODEL_FILES_VARIABLE] = json.dumps([str(path.absolute()) for path in paths])
    try:
        named_files()  # A broken file is reported before any work starts.
        yield
    finally:
        os.environ[MODEL_FILES_VARIABLE] = before


def named_files() -> list[ModelFile]:
    """The files given to this command with `--model-file`, as they were when first read."""
    return _named(os.environ.get(MODEL_FILES_VARIABLE, "[]"))


def file_for(
    record: Mapping[str, str] | None, checkpoint: Path, also: str | os.PathLike[str] | None = None
) -> ModelFile | None:
    """The named file, if any, that `checkpoint` was trained with. Else say which to name."""
    files = [*named_files(), *([] if also is None else [import_model_file(also)])]
    if record is None:
        return None
    for file in files:
        if file.digest == record["digest"]:
            return file
    name, kept = quote(record["name"], 100).strip("'"), checkpoint.with_suffix(KEPT_SUFFIX)
    if any(file.path.name == record["name"] for file in files):
        problem = f"was trained with another version of {name}"
        remedy = f"--model-file {kept}" if kept.is_file() else "--model-file with that version"
    else:
        problem = f"was trained with the code in {name}"
        remedy = f"--model-file {name}" + f", or the run's copy, {kept}" * kept.is_file()
    raise InputError(
        f"{checkpoint} {problem}, which runs only if you name it. If you trust that code, add "
        f"{remedy}. In Python, give it to load as model_file."
    )


def digest_of_copy(checkpoint: Path) -> str | None:
    """The digest of the NAME.model.py beside a checkpoint, if there is one. It is not run."""
    try:
        return _digest(decode_source(read_bytes(checkpoint.with_suffix(KEPT_SUFFIX), MAX_BYTES)))
    except (ValueError, SyntaxError, tokenize.TokenError):
        return None


@cache
def _named(paths: str) -> list[ModelFile]:
    return [_read(Path(path)) for path in json.loads(paths)]


def _read(path: Path) -> ModelFile:
    content = read_bytes(path, MAX_BYTES)
    try:
        return _import(path.absolute(), decode_source(content))
    except InputError:
        raise
    except Exception as error:  # The user's code can raise anything.
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path.absolute())]
        where = f", line {lines[-1]}" if lines else ""
        raise InputError(
            f"{path} cannot be imported{where}: {type(error).__name__}: {error}. "
            "Give a working copy of model/transformer.py, saved as UTF-8."
        ) from error


@cache
def _import(path: Path, source: str) -> ModelFile:
    code = compile(source, path, "exec", dont_inherit=True)
    module = ModuleType(f"tictacformer_model_file_{len(sys.modules)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # Dataclasses and `inspect` look a module up there.
    exec(code, vars(module))

    own = vars(module).get("Transformer")
    is_defined_here = isinstance(own, type) and own.__module__ == module.__name__
    if not (own and is_defined_here and issubclass(own, nn.Module) and "untrained" in vars(module)):
        raise InputError(
            f"{path} must define the class Transformer and the function untrained. "
            "Start from a copy of model/transformer.py."
        )
    if not issubclass(own, Transformer):
        own.__bases__ = tuple(_AsTransformer if b is nn.Module else b for b in own.__bases__)
    own.__name__ = f"Transformer from {path.name}"  # as messages and `print(model)` show it
    _by_class[own] = ModelFile(path, source, _digest(source), module)
    return _by_class[own]


def _digest(source: str) -> str:
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    comment_at = dict(token.start for token in tokens if token.type == tokenize.COMMENT)
    numbered = enumerate(source.split("\n"), 1)
    lines = (line[: comment_at.get(number)].rstrip() for number, line in numbered)
    return hashlib.sha256("\n".join(filter(None, lines)).encode()).hexdigest()
