"""A run's earlier weights: ordinary checkpoints, in a folder beside the final one."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tictacformer.storage.checkpoint import SUFFIX, Checkpoint, locate
from tictacformer.storage.files import retry_while_locked
from tictacformer.storage.model_files import KEPT_SUFFIX, ModelFile, digest_of_copy


def list_snapshots(model: str | os.PathLike[str]) -> dict[int, Path]:
    """The snapshot files of a shipped name or a checkpoint path, by step. There may be none."""
    return _by_step(locate(model))


def keep_snapshot(model: Checkpoint, checkpoint: Path, training: Mapping[str, Any]) -> None:
    """Save a snapshot at `training["steps"]`. Later ones are from a replaced run, so they go."""
    step = training["steps"]
    model.write(_folder(checkpoint) / f"{step}{SUFFIX}", training, keep_source=False)
    for other_step, path in _by_step(checkpoint).items():
        if other_step > step:
            retry_while_locked(path.unlink)


def files_beside(checkpoint: Path, model_file: ModelFile | None = None) -> list[Path]:
    """What a run would replace beside its checkpoint: the snapshots, and other code's copy."""
    if model_file is None or digest_of_copy(checkpoint) == model_file.digest:
        return [_folder(checkpoint)]
    return [_folder(checkpoint), checkpoint.with_suffix(KEPT_SUFFIX)]


def _folder(checkpoint: Path) -> Path:
    return checkpoint.with_suffix(".snapshots")


def _by_step(checkpoint: Path) -> dict[int, Path]:
    paths = _folder(checkpoint).glob(f"*{SUFFIX}")
    return dict(sorted((int(path.stem), path) for path in paths if path.stem.isdecimal()))
