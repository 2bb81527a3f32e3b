"""The models that the app offers: the shipped ones, and every checkpoint under `runs/`.

The app opens a model only by its name in this list, so no page or URL can name another path.
"""

import re
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from tictacformer.errors import InputError, OtherFormatError, quote
from tictacformer.formatting import count
from tictacformer.model.config import DEFAULT_VARIANT, ModelConfig, changed_fields
from tictacformer.model.transformer import Transformer
from tictacformer.runs.folder import Run, run_files_under
from tictacformer.storage.checkpoint import SUFFIX, load_checked, locate, read_info
from tictacformer.storage.files import write_bytes
from tictacformer.storage.shipped import SHIPPED_GROUPS
from tictacformer.storage.snapshots import list_snapshots

RUNS = Path("runs")
UPLOADS = RUNS / "uploads"
OWN_GROUP, UPLOADED_GROUP, SNAPSHOT_GROUP = "Your runs", "Uploaded", "Earlier in training"

Groups = dict[str, dict[str, str]]  # a title -> a model's name -> one line about it


@dataclass(frozen=True)
class Entry:
    """One version of a checkpoint file. It is a cache key, so a rewritten file is a new entry."""

    name: str
    path: Path
    version: tuple[int, int]  # when it was written, and its size
    group: str = field(default=OWN_GROUP, compare=False, repr=False)

    @classmethod
    def of(cls, name: str, path: Path, group: str = OWN_GROUP) -> "Entry":
        status = path.stat()
        return cls(name, path.absolute(), (status.st_mtime_ns, status.st_size), group)

    def load(self) -> Transformer:
        """The model. It is cached and shared by all visitors, so do not change it."""
        return _load(self)[0]

    @property
    def warning(self) -> str | None:
        """What to tell the visitor if the weights or the code have changed since saving."""
        with suppress(InputError):  # If it does not open at all, `load` says why.
            return _load(self)[1]
        return None

    @property
    def description(self) -> str:
        return SHIPPED_GROUPS.get(self.group, {}).get(self.name) or _describe(self)

    @property
    def run_name(self) -> str:
        """The name of its run: for a snapshot, that of the final model."""
        return self.name.rpartition("@")[0] if self.group == SNAPSHOT_GROUP else self.name

    @property
    def file_name(self) -> str:
        return file_stem(self.name) + SUFFIX


@dataclass(frozen=True)
class Catalogue:
    models: dict[str, Entry]  # snapshots too: `2-head@400` is `2-head` after 400 steps
    refused: dict[str, str]  # the files that do not open, and why

    @property
    def groups(self) -> Groups:
        """The models by group, in the order to show them, and without snapshots."""
        return _grouped(entry for entry in self.models.values() if entry.group != SNAPSHOT_GROUP)

    @property
    def own(self) -> list[str]:
        return [n for n, e in self.models.items() if e.group in (OWN_GROUP, UPLOADED_GROUP)]

    @property
    def default(self) -> str:
        """The model to start with. If an edit keeps `2-head` from opening, your newest one."""
        if self.own and _problem(self.models[DEFAULT_VARIANT]):
            return max(self.own, key=lambda name: self.models[name].version)
        return DEFAULT_VARIANT

    def grouped(self, chosen: str) -> Groups:
        """What a picker offers: every group, and then the snapshots of the chosen model."""
        run = self.models[chosen].run_name if chosen in self.models else None
        return _grouped(
            entry
            for entry in self.models.values()
            if entry.group != SNAPSHOT_GROUP or entry.run_name == run
        )

    def listed(self, chosen: str) -> list[str]:
        return [name for names in self.grouped(chosen).values() for name in names]

    def find(self, name: str) -> Entry:
        """The entry of a name in any letter case."""
        alike = (entry for other, entry in self.models.items() if other.lower() == name.lower())
        entry = self.models.get(name) or next(alike, None)
        if entry is None:
            raise InputError(
                self.refused.get(name)
                or f"There is no model {quote(name)} here. Choose one from the list."
            )
        return entry


def read_catalogue() -> Catalogue:
    """List the models. It runs on every click, so a file is reopened only once it has changed."""
    models, refused = {entry.name: entry for entry in _shipped()}, {}
    for path in sorted(_files_under_runs(SUFFIX), key=lambda path: path.parent == UPLOADS):
        name = path.with_suffix("").as_posix()
        try:
            entry = Entry.of(name, path, UPLOADED_GROUP if path.parent == UPLOADS else OWN_GROUP)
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
    return list(
        dict.fromkeys(
            Run(path.parent, path.name.removesuffix(suffix))
            for suffix in (".history.json", ".resume")
            for path in _files_under_runs(suffix)
        )
    )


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
            load_checked(trial)
        except InputError as error:
            raise InputError(str(error).replace(str(trial), quote(file_name, 80))) from None
    path, copies = UPLOADS / f"{stem or 'model'}{SUFFIX}", 1
    while path.exists() and path.read_bytes() != content:
        copies += 1
        path = path.with_name(f"{stem or 'model'}-{copies}{SUFFIX}")
    write_bytes(path, content)
    return path.with_suffix("").as_posix()


def _grouped(entries: Iterable[Entry]) -> Groups:
    groups: Groups = {}
    for entry in entries:
        groups.setdefault(entry.group, {})[entry.name] = entry.description
    return groups


def _files_under_runs(suffix: str) -> list[Path]:
    found = run_files_under(RUNS, suffix)
    return sorted((path for path in found if not path.is_symlink()), key=_numbers_in_order)


def _numbers_in_order(path: Path) -> list[str]:
    """A natural sort key, so that width-8 comes before width-16."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(12), part) for part in path.parts]


@lru_cache
def _shipped() -> list[Entry]:
    entries = []
    for group, names in SHIPPED_GROUPS.items():
        for name in names:
            with suppress(InputError, OSError):  # A variant that a user added has no weights.
                entries.append(Entry.of(name, locate(name), group))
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
                snapshots.append(Entry.of(f"{entry.name}@{step}", path, SNAPSHOT_GROUP))
    return snapshots


@lru_cache(maxsize=32)
def _load(entry: Entry) -> tuple[Transformer, str | None]:
    try:
        model, warning = load_checked(entry.path)
    except InputError as error:
        raise type(error)(_by_name(str(error), entry)) from None
    return model, warning and _by_name(warning, entry)


def _by_name(message: str, entry: Entry) -> str:
    """Put the model's name in place of its path, which visitors should not see."""
    return message.replace(str(entry.path.with_suffix("")), entry.name)


@lru_cache(maxsize=4096)
def _problem(entry: Entry) -> str | None:
    """Why the file does not open; None if it does, and "" if it is another kind of file."""
    try:
        _load.__wrapped__(entry)  # A sweep's many files would crowd out the models in use.
    except OtherFormatError:
        return ""
    except InputError as error:
        return str(error)
    return None


@lru_cache(maxsize=4096)
def _describe(entry: Entry) -> str:
    try:
        info = read_info(entry.path)
    except InputError:
        return "does not open"
    shape, steps = describe_shape(info.config), info.training.get("steps")
    if info.model_file:
        shape += f", code from {info.model_file['name']}"
    if not isinstance(steps, int):
        return shape
    trained = f"after {count(steps, 'step')}"
    return trained if entry.group == SNAPSHOT_GROUP else f"{shape}; {trained}"
