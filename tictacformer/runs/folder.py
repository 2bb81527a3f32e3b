"""A run on disk.

A run called NAME in a folder is these files:

    NAME.safetensors    the weights after the last finished interval
    NAME.history.json   the settings, and one row of metrics for each interval
    NAME.resume         all that is needed to go on; removed when the run finishes
    NAME.snapshots/     a transformer's weights at some earlier steps
    .NAME.lock          held by the process that is training
    .NAME.stop          asks that process to stop at its next save
"""

import errno
import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock

from tictacformer.errors import InputError
from tictacformer.storage.files import Format, check_free, explain_write_errors, read_json
from tictacformer.storage.shapes import COUNT, mismatches
from tictacformer.storage.tensors import read_fields

_HISTORY = {
    "settings": dict,
    "total_steps": COUNT[1:],
    "rows": ([{"step": COUNT, "cpu_seconds": float, str: float}], []),
    "device?": str,
    "blew_up_at?": (COUNT, None),
}
_REMEDY = "Copy it again, or train the run again with --overwrite."
HISTORY_FORMAT = Format("history", 1, _HISTORY, remedy=_REMEDY)
# Version 3 adds a checksum, the training method, and a text's best weights.
RESUME_FORMAT = Format("resume", 3, _HISTORY, remedy=_REMEDY)
# A setting that marks a kind of run, and the metrics that each of its rows must have.
_METRICS = {
    "variant": ("loss", "safe", "best", "legal"),
    "text": ("loss", "validation_loss", "bigram_loss"),
    "algorithm": ("win_rate",),
}

_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)

Metrics = dict[str, float]


@dataclass(frozen=True)
class History:
    """Each row holds the `step`, the `cpu_seconds` so far and the learner's own metrics."""

    settings: dict[str, Any]
    total_steps: int
    rows: list[Metrics]
    device: str = "auto"  # where it last trained. A resume may choose another.
    blew_up_at: int | None = None  # the step by which its weights were no longer numbers

    @property
    def step(self) -> int:
        return int(self.rows[-1]["step"]) if self.rows else 0

    def column(self, metric: str) -> list[float]:
        return [row.get(metric, math.nan) for row in self.rows]

    @property
    def finished(self) -> bool:
        return self.step >= self.total_steps


@dataclass(frozen=True)
class Run:
    folder: Path
    name: str

    @classmethod
    def of(cls, checkpoint: Path) -> "Run":
        return cls(checkpoint.parent, checkpoint.stem)

    @property
    def checkpoint(self) -> Path:
        return self.folder / f"{self.name}.safetensors"

    @property
    def history_file(self) -> Path:
        return self.folder / f"{self.name}.history.json"

    @property
    def resume_file(self) -> Path:
        return self.folder / f"{self.name}.resume"

    @property
    def stop_file(self) -> Path:
        return self.folder / f".{self.name}.stop"

    def history(self) -> History:
        """From the history file, or failing that from the copy that the resume file holds."""
        try:
            return history_from(read_json(self.history_file, HISTORY_FORMAT), self.history_file)
        except InputError:
            if not self.resume_file.exists():
                raise
            return self.history_to_resume()

    def history_to_resume(self) -> History:
        return history_from(read_fields(self.resume_file, RESUME_FORMAT), self.resume_file)

    def settings(self) -> dict[str, Any] | None:
        """Those that the run was begun with, if it was."""
        if self.resume_file.exists():
            return self.history_to_resume().settings
        return self.history().settings if self.history_file.exists() else None

    @property
    def is_training(self) -> bool:
        """Whether some process holds the lock, whoever started it."""
        lock = self._lock()
        if not Path(lock.lock_file).exists():
            return False
        try:
            lock.acquire(timeout=0)
        except filelock.Timeout:
            return True
        except (NotImplementedError, OSError):  # no locks, or a folder that we may only read
            return False
        lock.release()
        return False

    def ask_to_stop(self) -> None:
        """The process that is training ends after its next save, and can be resumed."""
        if self.is_training:
            with explain_write_errors(self.stop_file):
                self.stop_file.touch()

    @property
    def exists(self) -> bool:
        with explain_write_errors(self.checkpoint):
            return any(p.exists() for p in (self.checkpoint, self.history_file, self.resume_file))

    def refuse_overwrite(self, *others: Path) -> None:
        """Refuse to start afresh over this run's files, or over `others` that it would write."""
        remedy = "Add --resume to go on with that run, --overwrite to replace it, or another --out."
        check_free(self.checkpoint, self.history_file, self.resume_file, remedy=remedy)
        check_free(*others)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes out. The system frees the lock if this one is killed."""
        lock = self._lock()
        with explain_write_errors(self.checkpoint):
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(timeout=0.5)  # `is_training` holds it for an instant.
            except filelock.Timeout:
                raise InputError(
                    f"Another process is training {self.checkpoint}. "
                    "Wait for it, or choose another --out folder."
                ) from None
            except (NotImplementedError, OSError) as error:
                if isinstance(error, OSError) and error.errno not in _NO_LOCKS:
                    raise
                raise InputError(
                    f"The file system of {self.folder} has no file locks, which keep two processes "
                    "from training one run. Choose an --out folder on a local disk."
                ) from None
        try:
            for leftover in self.folder.glob(f".{self.name}.*.partial"):  # from a killed write
                leftover.unlink()
            self.stop_file.unlink(missing_ok=True)
            yield
        finally:
            self.stop_file.unlink(missing_ok=True)
            lock.release()

    def _lock(self) -> filelock.BaseFileLock:
        return filelock.FileLock(self.folder / f".{self.name}.lock")


def run_files_under(folder: Path, suffix: str = ".safetensors") -> list[Path]:
    """Every run's checkpoint, or other file, in the folder and below it. Not their snapshots."""
    found: list[Path] = []
    for parent, subfolders, files in os.walk(folder):
        subfolders[:] = [name for name in subfolders if not name.endswith(".snapshots")]
        found += (Path(parent, name) for name in files if name.endswith(suffix))
    return sorted(found)


def history_from(fields: Mapping[str, Any], path: Path) -> History:
    settings, rows = fields["settings"], fields["rows"]
    needed: dict[object, type] = {
        name: float for kind in settings.keys() & _METRICS for name in _METRICS[kind]
    }
    for mismatch in mismatches(rows, ([{**needed, str: float}], []), "rows"):
        raise HISTORY_FORMAT.damaged(path, mismatch)
    device, blew_up_at = fields.get("device", "auto"), fields.get("blew_up_at")
    return History(settings, fields["total_steps"], rows, device, blew_up_at)
