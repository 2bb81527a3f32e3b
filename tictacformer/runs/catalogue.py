"""The models that the app offers: the shipped ones, and every checkpoint under `runs/`.

The app opens a model only by its name in this list, so no page or URL can name another path.
"""

import re
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from tictacformer.errors import InputError, OtherFormatError, quote
from tictacformer.formatting import count
from tictacformer.model.config import DEFAULT_VARIANT, ModelConfig, changed_fields
from tictacformer.model.transformer import Transformer
from tictacformer.runs.folder import Run, run_files_under
from tictacformer.storage.checkpoint import SUFFIX, load, locate, read_info
from tictacformer.storage.files import write_bytes
from tictacformer.storage.shipped import SHIPPED
from tictacformer.storage.snapshots import list_snapshots

RUNS = Path("runs")
UPLOADS = RUNS / "uploads"


@dataclass(frozen=True)
class Entry:
    """One version of a checkpoint file. It is a cache key, so a rewritten file is a new entry."""

    name: str
    path: Path
    version: tuple[int, int]  # when it was written, and its size
    run_name: str  # for a snapshot, the name of its run's final model; otherwise its own

    @classmethod
    def of(cls, name: str, path: Path, run_name: str = "") -> "Entry":
        status = path.stat()
        return cls(name, path.absolute(), (status.st_mtime_ns, status.st_size), run_name or name)

    def load(self) -> Transformer:
        """The model. It is cached and shared by all visitors, so do not change it."""
        return _load(self)

    @property
    def file_name(self) -> str:
        return file_stem(self.name) + SUFFIX


@dataclass(frozen=True)
class Catalogue:
    models: dict[str, Entry]  # snapshots too: `2-head@400` is `2-head` after 400 steps
    refused: dict[str, str]  # the files under runs/ that do not open, and why

    @property
    def own(self) -> list[str]:
        return [name for name in self.listed() if name not in SHIPPED]

    @property
    def default(self) -> str:
        """The model to start with. If an edit keeps `2-head` from opening, your newest one."""
        if self.own and _problem(self.models[DEFAULT_VARIANT]):
            return max(self.own, key=lambda name: self.models[name].version)
        return DEFAULT_VARIANT

    def listed(self, chosen: str = "") -> list[str]:
        """What a picker offers: every model, and then the snapshots of the chosen one."""
        run = self.models[chosen].run_name if chosen in self.models else None
        return [name for name, entry in self.models.items() if entry.run_name in (name, run)]

    def find(self, name: str) -> Entry:
        """The entry of a name in any letter case."""
        alike = (entry for other, entry in self.models.items() if other.lower() == name.lower())
        entry = self.models.get(name) or next(alike, None)
        if entry is None:
            unknown = f"There is no model {quote(name)} here. Choose one from the list."
            raise InputError(self.refused.get(name) or unknown)
        return entry


def read_catalogue() -> Catalogue:
    """List the models. It runs on every click, so a file is reopened only once it has changed."""
    models, refused = {entry.name: entry for entry in _shipped()}, {}
    for path in files_under_runs(SUFFIX):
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
    for entry in list(models.values()):
        for snapshot in _snapshots(entry):
            models.setdefault(snapshot.name, snapshot)
    return Catalogue(models, refused)


def stored_runs() -> list[Run]:
    """The runs under `runs/`, whether or not their checkpoints open."""
    runs = (
        Run(path.parent, path.name.removesuffix(suffix))
        for suffix in (".history.json", ".resume")
        for path in files_under_runs(suffix)
    )
    return list(dict.fromkeys(runs))


def files_under_runs(suffix: str) -> list[Path]:
    """In natural order, so that width-8 comes before width-16. A link may lead out, so none is."""

    def numbers_padded(path: Path) -> list[str]:
        return [re.sub(r"\d+", lambda digits: digits[0].zfill(12), part) for part in path.parts]

    found = run_files_under(RUNS, suffix)
    return sorted((path for path in found if not path.is_symlink()), key=numbers_padded)


def describe_shape(config: ModelConfig) -> str:
    """A model's size, and each setting that is not the default, in words."""
    positions, norm = config.position_kind, config.norm
    unusual = {
        "no positions": positions == "none",
        f"{positions} positions": positions not in ("learned", "none"),
        "no causal mask": not config.causal,
        "no MLP": not config.mlp,
        count(config.mlp_width, "neuron"): config.mlp and config.mlp_width != 4 * config.width,
        f"activation {config.activation}": config.mlp and config.activation != "relu",
        "no residual connections": not config.residual,
        "no LayerNorm": norm == "none",
        "LayerNorm after each part": norm == "after",
    }
    size = count(config.depth, "block"), f"width {config.width}", count(config.heads, "head")
    added = (f"{name} {value}" for name, value in changed_fields(config).items())
    return ", ".join([*size, *(text for text, applies in unusual.items() if applies), *added])


def file_stem(name: str) -> str:
    """A download's name. It keeps the folders, so `runs/mine/2-head` differs from `2-head`."""
    return re.sub(r"[^\w.=-]+", "-", name)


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
    path, copies = UPLOADS / f"{stem or 'model'}{SUFFIX}", 1
    while path.exists() and path.read_bytes() != content:
        copies += 1
        path = path.with_name(f"{stem or 'model'}-{copies}{SUFFIX}")
    write_bytes(path, content)
    return path.with_suffix("").as_posix()


@lru_cache
def _shipped() -> list[Entry]:
    entries = []
    for name in SHIPPED:
        with suppress(InputError, OSError):  # A variant that a user added has no weights.
            entries.append(Entry.of(name, locate(name)))
    return entries


def _snapshots(entry: Entry) -> list[Entry]:
    folder = entry.path.with_suffix(".snapshots")
    with suppress(InputError, OSError):
        return [] if folder.is_symlink() else _listed_snapshots(entry, folder.stat().st_mtime_ns)
    return []


@lru_cache(maxsize=4096)
def _listed_snapshots(entry: Entry, folder_version: int) -> list[Entry]:
    """A run's snapshots. A sweep has hundreds, so only their headers are checked."""
    snapshots = []
    for step, path in list_snapshots(entry.path).items():
        with suppress(InputError, OSError):
            if not path.is_symlink() and read_info(path):
                snapshots.append(Entry.of(f"{entry.name}@{step}", path, entry.name))
    return snapshots


@lru_cache(maxsize=32)
def _load(entry: Entry) -> Transformer:
    try:
        return load(entry.path)
    except InputError as error:  # Visitors see the model's name, and not the server's path.
        message = str(error).replace(str(entry.path.with_suffix("")), entry.name)
        raise type(error)(message) from None


@lru_cache(maxsize=4096)
def _problem(entry: Entry) -> str | None:
    """Why the file does not open; None if it does, and "" if it is another kind of file."""
    try:
        _load.__wrapped__(entry)  # A sweep's many files would crowd out the models in use.
    except InputError as error:
        return "" if isinstance(error, OtherFormatError) else str(error)
    return None
