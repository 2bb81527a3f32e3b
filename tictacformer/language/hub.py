"""Download a GPT-2 from the Hugging Face Hub, into the cache that its other clients share."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache
from huggingface_hub.utils.tqdm import tqdm

from tictacformer.errors import InputError, quote
from tictacformer.language import gpt2
from tictacformer.language.generation import LanguageModel

GPT2 = "openai-community/gpt2"
GPT2_MEGABYTES = 550  # to download

Progress = Callable[[int], object]  # is told how many bytes of the current file have arrived


def open_from_hub(
    name: str, on_progress: Progress | None = None, *, may_download: bool = True
) -> LanguageModel:
    """The model in the cache. If it is missing or damaged there, it is downloaded first."""
    if cached := cached_folder(name):
        with suppress(gpt2.DamagedFileError):
            return _read_checked(cached)
    if not may_download:
        state = "is damaged" if cached else "has not been downloaded"
        raise InputError(f"{name} {state}. The host can fetch it with `tictacformer complete Hi`.")
    return _read_checked(download(name, on_progress, again=bool(cached)))


def cached_folder(name: str) -> Path | None:
    """The model's folder, if all of it has been downloaded. This never uses the network."""
    with suppress(errors.HFValidationError, InputError):
        if isinstance(config := try_to_load_from_cache(name, gpt2.CONFIG), str):
            folder = Path(config).parent
            for tokenizer in ([gpt2.TOKENIZER], gpt2.OLDER_TOKENIZER):
                if all((folder / f).exists() for f in (*tokenizer, *gpt2.weight_files(folder))):
                    return folder
    return None


def download(name: str, on_progress: Progress | None = None, *, again: bool = False) -> Path:
    """Fetch the model, and return its folder. Weights in the cache are kept, unless `again`."""
    folder: Path | None = None  # named after its commit, once the first file has arrived

    class Bar(tqdm):
        downloaded = 0  # tqdm's own count stands still where there is no terminal

        def update(self, n: Any = 1) -> Any:
            self.downloaded += n
            if on_progress:
                on_progress(self.downloaded)
            return super().update(n)

    def fetch(file: str, *, afresh: bool = True) -> Path:
        commit = folder.name if folder else None
        path = hf_hub_download(name, file, revision=commit, force_download=afresh, tqdm_class=Bar)
        return Path(path)

    try:
        folder = fetch(gpt2.CONFIG).parent
        gpt2.read_architecture(folder)  # Refuse a model before its weights are downloaded.
        try:
            fetch(gpt2.TOKENIZER)
        except errors.RemoteEntryNotFoundError:
            for file in gpt2.OLDER_TOKENIZER:
                fetch(file)
        try:
            fetch(gpt2.WEIGHTS, afresh=again)
        except errors.RemoteEntryNotFoundError:
            fetch(gpt2.SHARD_INDEX)
            for file in gpt2.weight_files(folder):
                fetch(file, afresh=again)
    except InputError:
        raise
    except (errors.HFValidationError, errors.RepositoryNotFoundError) as error:
        raise InputError(
            f"{quote(name, 200)} is no file, folder or open model on the Hugging Face Hub. "
            "Check the name."
        ) from error
    except errors.RemoteEntryNotFoundError as error:
        raise InputError(
            f"{name} lacks a config, a tokenizer or safetensors. Choose a GPT-2 that has them."
        ) from error
    except Exception as error:  # of the client's HTTP library, its storage service, or the disk
        on_disk = isinstance(error, OSError) and error.strerror
        cause = on_disk or "there is no connection to huggingface.co, or it refused"
        raise InputError(
            f"Cannot download {name}: {cause}. Check the network and the free space, and try again."
        ) from error
    return folder


def _read_checked(folder: Path) -> LanguageModel:
    """Where the cache uses symlinks, it names each file of weights after its SHA-256."""
    for path in (folder / name for name in gpt2.weight_files(folder)):
        if path.is_symlink() and len(expected := path.readlink().name) == 64:
            with path.open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != expected:
                    raise gpt2.DamagedFileError(path, "it does not match its SHA-256")
    return gpt2.read_gpt2(folder)
