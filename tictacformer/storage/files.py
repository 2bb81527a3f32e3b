"""Atomic writes, bounded reads and versioned JSON."""

import glob
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any, BinaryIO
from uuid import uuid4

from tictacformer.errors import InputError, OtherFormatError, quote
from tictacformer.storage.shapes import Shape, mismatches

MAX_JSON_BYTES = 32_000_000
RETRY_PAUSES = [0.01 * 2**attempt for attempt in range(9)]  # five seconds in all


@dataclass(frozen=True)
class Format:
    """A kind of stored file, and the newest version of it that this release reads and writes."""

    name: str
    version: int
    shape: Mapping[str, Shape] = field(default_factory=dict)  # of its fields; see shapes.py
    older: Mapping[int, Mapping[str, Shape]] = field(default_factory=dict)  # where it differed
    remedy: str = "Copy it again, or write it again."  # for a damaged file

    def stamp(self) -> dict[str, Any]:
        return {"format": f"tictacformer-{self.name}", "format_version": self.version}

    def check(self, fields: object, path: Path) -> None:
        """Refuse the fields read from `path` unless their stamp and shape are this format's."""
        found = fields.get("format") if isinstance(fields, dict) else None
        if not isinstance(fields, dict) or found != self.stamp()["format"]:
            problem = f"{path} is not a tictacformer {self.name} file"
            if str(found).startswith("tictacformer-"):
                raise OtherFormatError(f"{problem} but a {quote(found)}. Choose another file.")
            raise InputError(f"{problem}. Choose a file that tictacformer wrote.")
        version = fields.get("format_version")
        if not isinstance(version, int | float):
            raise self.damaged(path, f"its format version is {quote(version)}")
        if version not in range(1, self.version + 1):
            raise InputError(
                f"{path} has format version {quote(version)}, and this release reads up to "
                f"version {self.version}. Upgrade tictacformer to open it."
            )
        shape: Shape = self.older.get(int(version), self.shape)
        for mismatch in mismatches(fields, {str: object, **shape}):
            raise self.damaged(path, mismatch)

    def damaged(self, path: Path, reason: str) -> InputError:
        return InputError(f"{path} is damaged: {reason}. {self.remedy}")


def shipped_folder() -> Path:
    """The folder of the weights and results that come with the package."""
    return Path(str(resources.files("tictacformer.checkpoints")))


def check_free(
    *paths: Path, overwrite: bool = False, remedy: str = "Add --overwrite, or choose another name."
) -> None:
    """Refuse to replace anything unless the user has asked to. Every writer calls this first.

    Call it before the work, so that a folder that cannot be written wastes no time either. An empty
    file or folder is free.
    """
    for index, path in enumerate(paths):
        with explain_write_errors(path):
            if os.path.realpath(path) in map(os.path.realpath, paths[:index]):
                raise InputError(f"{path} is named twice. Give each output a file of its own.")
            if path.exists():
                is_taken = any(path.iterdir()) if path.is_dir() else path.stat().st_size > 0
                if is_taken and not overwrite:
                    raise InputError(f"{path} exists. {remedy}")
            folder = path if path.is_dir() else next(filter(Path.exists, path.absolute().parents))
            tempfile.TemporaryFile(dir=folder).close()


@contextmanager
def explain_write_errors(path: Path) -> Iterator[None]:
    """Turn a full disk or a read-only folder into a message that names `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Choose a writable folder with free space."
        ) from error


def retry_while_locked(action: Callable[[], object]) -> None:
    """Retry on PermissionError. Windows will not replace or remove a file that is open."""
    for pause in RETRY_PAUSES:
        with suppress(PermissionError):
            action()
            return
        time.sleep(pause)
    action()


@contextmanager
def open_atomically(path: Path) -> Iterator[BinaryIO]:
    """Write to a temporary file beside `path`, and rename it to `path` once it is complete."""
    partial = path.parent / f".{path.name}.{uuid4().hex[:8]}.partial"
    try:
        with explain_write_errors(path):
            _prepare_folder(path)
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            retry_while_locked(lambda: partial.replace(path))
    finally:
        with suppress(OSError):
            partial.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with open_atomically(path) as file:
        file.write(content)


def write_chunks(path: Path, chunks: Iterable[bytes]) -> None:
    """Write a slow stream through an unnamed temporary file, so that a kill leaves nothing."""
    with explain_write_errors(path):
        _prepare_folder(path)
        for leftover in path.parent.glob(f".{glob.escape(path.name)}.????????.partial"):
            with suppress(OSError):
                leftover.unlink()
        with tempfile.TemporaryFile(dir=path.parent) as unnamed:
            unnamed.writelines(chunks)
            unnamed.seek(0)
            with open_atomically(path) as file:
                shutil.copyfileobj(unnamed, file)


def _prepare_folder(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is a folder or a device. Give a file's path.")
    path.parent.mkdir(parents=True, exist_ok=True)


def read_bytes(path: Path, limit: int) -> bytes:
    """Read a whole file, unless it is larger than `limit` bytes."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file. Give the path of a file.")
        size = path.stat().st_size
        if size > limit:
            raise InputError(
                f"{path} holds {size:,} bytes, and the limit is {limit:,}. Use a smaller file."
            )
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def write_json(path: Path, file_format: Format, fields: Mapping[str, Any]) -> None:
    text = json.dumps({**file_format.stamp(), **fields}, allow_nan=False)
    write_bytes(path, text.encode() + b"\n")


def read_json(path: Path, file_format: Format) -> dict[str, Any]:
    """The fields of a JSON file, checked against its format's stamp, version and shape."""
    content = read_bytes(path, MAX_JSON_BYTES)
    try:
        fields: dict[str, Any] = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise file_format.damaged(path, "it is not JSON") from error
    file_format.check(fields, path)
    return fields
