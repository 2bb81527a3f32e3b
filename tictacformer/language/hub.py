"""Download a GPT-2 from the Hugging Face Hub, into the cache that its other clients share."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache
from huggingface_hub.utils.tqdm import tqdm

from tictacformer.errors import InputError, quote
from tictacformer.language.gpt2 import (
    CONFIG,
    OLDER_TOKENIZER,
    TOKENIZER,
    WEIGHTS,
    read_architecture,
)

GPT2 = "openai-community/gpt2"
GPT2_MEGABYTES = 550  # to download


def cached_folder(name: str) -> Path | None:
    """The model's folder, if all of it has been downloaded. This never uses the network."""
    with suppress(errors.HFValidationError):
        if isinstance(weights := try_to_load_from_cache(name, WEIGHTS), str):
            folder = Path(weights).parent
            for tokenizer in ([TOKENIZER], OLDER_TOKENIZER):
                if all((folder / file).exists() for file in (CONFIG, *tokenizer)):
                    return folder
    return None


def download(name: str, on_progress: Callable[[int], object] = lambda downloaded: None) -> Path:
    """Fetch the model's files, and return their folder.

    `on_progress` is told how many bytes of the current file have arrived.
    """

    class Progress(tqdm):
        downloaded = 0  # tqdm's own count stands still where there is no terminal

        def update(self, n: Any = 1) -> Any:
            self.downloaded += n
            on_progress(self.downloaded)
            return super().update(n)

    def fetch(file: str, revision: str | None = None) -> Path:
        return Path(hf_hub_download(name, file, revision=revision, tqdm_class=Progress))

    try:
        folder = fetch(CONFIG).parent  # named after its commit
        read_architecture(folder / CONFIG)  # Refuse a model before its weights are downloaded.
        try:
            fetch(TOKENIZER, folder.name)
        except errors.RemoteEntryNotFoundError:
            for file in OLDER_TOKENIZER:
                fetch(file, folder.name)
        fetch(WEIGHTS, folder.name)
    except InputError:
        raise
    except (errors.HFValidationError, errors.RepositoryNotFoundError) as error:
        raise InputError(
            f"{quote(name, 200)} is no file, folder or open model on the Hugging Face Hub. "
            "Check the name."
        ) from error
    except errors.RemoteEntryNotFoundError as error:
        raise InputError(
            f"{name} lacks a {CONFIG}, a tokenizer or a {WEIGHTS}. Choose a GPT-2 that has them."
        ) from error
    except Exception as error:  # of the client's HTTP library, its storage service, or the disk
        on_disk = isinstance(error, OSError) and error.strerror
        cause = on_disk or "there is no connection to huggingface.co, or it refused"
        raise InputError(
            f"Cannot download {name}: {cause}. Check the network and the free space, and try again."
        ) from error
    return folder
