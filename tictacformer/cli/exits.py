"""Exit handling: clear messages after Ctrl-C, a full disk or a closed pipe."""

import argparse
import errno
import io
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path


def survive_any_encoding() -> None:
    """Spell out a character that the terminal lacks, rather than fail after the work is done."""
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            with suppress(io.UnsupportedOperation):  # A caller has begun to read it.
                stream.reconfigure(errors="backslashreplace")


def abandon_output() -> None:
    """Python would try to flush the output again at exit, and complain."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def explain_system_error(error: OSError) -> str:
    """Our own files explain their errors, so a full device here is the one that we print to."""
    if error.filename is not None:
        return f"Cannot use {error.filename}: {error.strerror}. Check the path."
    if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EBADF):
        raise error
    abandon_output()
    return f"Cannot write the output: {error.strerror}. Send it to a place with free space."


def how_to_go_on(arguments: list[str], options: argparse.Namespace, started: float) -> str:
    """The command that finishes stopped training, with `options.checkpoints` as its runs."""
    if not hasattr(options, "resume"):
        return ""
    if options.overwrite and not _all_replaced(getattr(options, "checkpoints", None), started):
        # --resume would take up the old run, or refuse it for its other settings.
        return f" An old run has not been replaced yet. To start again:\n  {_typed(arguments)}"
    words = [word for word in arguments if word not in ("--overwrite", "--resume")]
    words.insert(words.index("--") if "--" in words else len(words), "--resume")
    return f" To go on from the last save:\n  {_typed(words)}"


def _all_replaced(checkpoints: list[Path] | None, started: float) -> bool:
    return checkpoints is not None and all(
        path.stat().st_mtime > started for path in checkpoints if path.exists()
    )


def _typed(arguments: list[str]) -> str:
    on_path = shutil.which("tictacformer")
    program = ["tictacformer"] if on_path else [sys.executable, "-m", "tictacformer"]
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)([*program, *arguments])
