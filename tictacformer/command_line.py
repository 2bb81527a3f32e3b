"""What train.py and the `tictacformer` command share: some options, and exits with no traceback."""

import argparse
import errno
import io
import os
import shlex
import shutil
import subprocess
import sys
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

from tictacformer.errors import InputError, is_out_of_memory
from tictacformer.model.config import MODEL_FILES_VARIABLE


def add_device_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device", default="auto", help="cpu, cuda or cuda:N; by default, a GPU if one works"
    )


def add_model_file_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model-file",
        type=Path,
        action="append",
        metavar="FILE",
        help="a copy of model/transformer.py: train with it, or open the checkpoints that were "
        "trained with it (repeat the option for several files)",
    )


def add_restart_options(parser: argparse.ArgumentParser) -> None:
    """Once the runs are known, list their files in `options.checkpoints`, for Ctrl-C's advice."""
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--resume", action="store_true", help="go on with a stopped run")
    either.add_argument("--overwrite", action="store_true", help="replace an existing run")
    parser.set_defaults(checkpoints=None)


@contextmanager
def parsed(
    parser: argparse.ArgumentParser, arguments: Sequence[str] | None = None
) -> Iterator[argparse.Namespace]:
    """Yield the options. Bad input, Ctrl-C or a full disk in the block ends with a message."""
    # Our tensors are too small to gain from threads, and on a busy machine threads that wait for
    # each other are ten times slower than one.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            with suppress(io.UnsupportedOperation):  # A caller has begun to read it.
                stream.reconfigure(errors="backslashreplace")  # for a character that it lacks
    words = list(sys.argv[1:] if arguments is None else arguments)
    options, started = argparse.Namespace(), time.time()
    try:
        try:
            parser.parse_args(words, options)
            with _model_files(options):
                yield options
        finally:
            print(end="", flush=True)  # Whatever is wrong with the output shows now, not at exit.
    except InputError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        print(f"\nStopped.{_how_to_go_on(parser, words, options, started)}", file=sys.stderr)
        sys.exit(130)
    except OSError as error:
        if error.filename is not None:
            sys.exit(f"error: Cannot use {error.filename}: {error.strerror}. Check the path.")
        _leave_output(error)
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        sys.exit("error: This ran out of memory. Use a smaller model, or close other programs.")


def _model_files(options: argparse.Namespace) -> AbstractContextManager[None]:
    """While a command runs, checkpoints open with the files that it names, and with no others."""
    os.environ.pop(MODEL_FILES_VARIABLE, None)
    if not getattr(options, "model_file", None):
        return nullcontext()
    from tictacformer.storage.model_files import using_model_files  # It imports torch.

    return using_model_files(options.model_file)


def _leave_output(error: OSError) -> None:
    """Our own files explain their errors, so a full device here is the one that we print to."""
    is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EBADF)
    if not is_full and not isinstance(error, BrokenPipeError):  # as under `| head`
        raise error
    with suppress(OSError):  # Python would flush the output again at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    message = f"error: Cannot write the output: {error.strerror}. Send it where there is space."
    sys.exit(message if is_full else 1)


def _how_to_go_on(
    parser: argparse.ArgumentParser, words: list[str], options: argparse.Namespace, started: float
) -> str:
    """The command that finishes stopped training."""
    if not hasattr(options, "resume"):
        return ""
    if parser.prog != "tictacformer":
        program = [sys.orig_argv[0], sys.argv[0]]  # such as `python train.py`
    else:
        program = (
            [parser.prog] if shutil.which(parser.prog) else [sys.executable, "-m", parser.prog]
        )
    typed = subprocess.list2cmdline if os.name == "nt" else shlex.join
    old_run_remains = options.checkpoints is None or any(
        path.exists() and path.stat().st_mtime <= started for path in options.checkpoints
    )
    if options.overwrite and old_run_remains:  # --resume would take up the old run.
        return f" An old run has not been replaced yet. To start again:\n  {typed(program + words)}"
    words = [word for word in words if word not in ("--overwrite", "--resume")]
    words.insert(words.index("--") if "--" in words else len(words), "--resume")
    return f" To go on from the last save:\n  {typed(program + words)}"
