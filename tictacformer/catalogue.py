"""The models that the app offers: the shipped ones, and every checkpoint under `runs/`.

The app opens a model only by its name in this list, so no page or URL can name another path.
"""

import os
import re
import tempfile
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from tictacformer.errors import InputError, OtherFormatError, quote
from tictacformer.model.checkpoint import SUFFIX, load, locate
from tictacformer.model.config import SHIPPED
from tictacformer.model.transformer import Transformer
from tictacformer.storage.files import write_bytes

RUNS = Path("runs")


@dataclass(frozen=True)
class Entry:
    """A checkpoint as it is now. Once training rewrites it, it is another entry."""

    name: str
    path: Path
    version: tuple[int, int]  # when it was written, and its size

    @classmethod
    def of(cls, name: str, path: Path) -> "Entry":
        status = path.stat()
        return cls(name, path.absolute(), (status.st_mtime_ns, status.st_size))

    def load(self) -> Transformer:
        """Everyone who asks gets the same object, so leave its weights alone."""
        return _load(self)


@dataclass(frozen=True)
class Catalogue:
    models: dict[str, Entry]
    refused: dict[str, str]  # the files that do not open, and why


def read_catalogue() -> Catalogue:
    models, refused = {name: _shipped(name) for name in SHIPPED}, {}
    for path in _checkpoint_files():
        name = path.with_suffix("").as_posix()
        try:
            entry = Entry.of(name, path)
        except OSError:  # It was removed a moment ago.
            continue
        problem = _problem(entry)
        if problem is None:
            models[name] = entry
        elif problem:
            refused[name] = problem
    return Catalogue(models, refused)


def add_upload(file_name: str, content: bytes) -> str:
    """Check an uploaded checkpoint, keep it under `runs/uploads`, and return its name."""
    stem = re.sub(r"[^A-Za-z0-9_-]+", "-", file_name.removesuffix(SUFFIX)).strip("-")[:60]
    with tempfile.TemporaryDirectory() as folder:
        trial = Path(folder, f"upload{SUFFIX}")
        write_bytes(trial, content)
        try:
            load(trial)
        except InputError as error:
            raise InputError(str(error).replace(str(trial), quote(file_name, 80))) from None
    path, copies = RUNS / "uploads" / f"{stem or 'model'}{SUFFIX}", 1
    while path.exists() and path.read_bytes() != content:
        copies += 1
        path = path.with_name(f"{stem or 'model'}-{copies}{SUFFIX}")
    write_bytes(path, content)
    return path.with_suffix("").as_posix()


def _checkpoint_files() -> list[Path]:
    found: list[Path] = []
    for folder, subfolders, files in os.walk(RUNS):
        subfolders[:] = [name for name in subfolders if not name.endswith(".snapshots")]
        found += (Path(folder, name) for name in files if name.endswith(SUFFIX))
    return sorted(path for path in found if not path.is_symlink())


@lru_cache
def _shipped(name: str) -> Entry:
    return Entry.of(name, locate(name))


@lru_cache(maxsize=32)
def _load(entry: Entry) -> Transformer:
    return load(entry.path)


@lru_cache(maxsize=4096)
def _problem(entry: Entry) -> str | None:
    """Why the file does not open. That is empty if it is no fault, as with an Ultimate agent."""
    try:
        load(entry.path)
    except OtherFormatError:
        return ""
    except InputError as error:
        return str(error).replace(str(entry.path), entry.name + SUFFIX)
    return None
