"""The server's language models: one copy of GPT-2, and the character models under `runs/`."""

import threading
from concurrent.futures import Future
from functools import lru_cache
from pathlib import Path

from tictacformer.errors import InputError, OtherFormatError
from tictacformer.language import LanguageModel, hub
from tictacformer.language.characters import read_character_model
from tictacformer.runs.catalogue import Catalogue, Entry, files_under_runs
from tictacformer.storage.checkpoint import SUFFIX
from tictacformer.ui.hosting import read_only


class SharedGpt2:
    """It is downloaded and loaded in a thread of its own, so that no visitor has to stay."""

    def __init__(self) -> None:
        self.downloaded = 0  # bytes so far
        self._attempt: Future[LanguageModel] | None = None
        self._starting = threading.Lock()

    def latest_attempt(self) -> Future[LanguageModel] | None:
        """If GPT-2 has been downloaded already, the first call begins to load it."""
        if self._attempt is None and hub.cached_folder(hub.GPT2):
            self.open(may_download=False)
        return self._attempt

    def open(self, may_download: bool) -> None:
        """Begin an attempt, unless one is under way or has succeeded."""
        attempt: Future[LanguageModel] = Future()
        allowed = may_download and not read_only()

        def count(downloaded: int) -> None:
            self.downloaded = max(self.downloaded, downloaded)

        def load() -> None:
            try:
                attempt.set_result(hub.open_from_hub(hub.GPT2, count, may_download=allowed))
            except InputError as error:
                attempt.set_exception(error)
            except Exception as error:  # Its message, which may hold a path, is only for the log.
                attempt.set_exception(InputError(f"The server met a {type(error).__name__}."))
                raise

        with self._starting:
            if self._attempt is None or (self._attempt.done() and self._attempt.exception()):
                self._attempt, self.downloaded = attempt, 0
                # A daemon, so that stopping the app does not wait for a download.
                threading.Thread(target=load, name="GPT-2", daemon=True).start()


gpt2 = SharedGpt2()


def character_models(catalogue: Catalogue) -> list[str]:
    """Their names, such as `runs/verse`. A damaged one is listed, and says so when it is opened."""
    names = (path.with_suffix("").as_posix() for path in files_under_runs(SUFFIX))
    others = (name for name in names if name not in catalogue.models | catalogue.refused)
    return [name for name in others if _is_character_model(_entry(name))]


def open_character_model(name: str) -> LanguageModel:
    return _open(_entry(name))


def _entry(name: str) -> Entry:
    return Entry.of(name, Path(name + SUFFIX))


@lru_cache(maxsize=4096)
def _is_character_model(entry: Entry) -> bool:
    try:
        _open(entry)
    except InputError as error:
        return not isinstance(error, OtherFormatError)
    return True


@lru_cache(maxsize=8)
def _open(entry: Entry) -> LanguageModel:
    return read_character_model(Path(entry.name + SUFFIX))  # so no message has the server's path
