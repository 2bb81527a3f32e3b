"""The server's one copy of GPT-2, which a background thread downloads and loads."""

import threading
from concurrent.futures import Future
from functools import lru_cache
from pathlib import Path

from tictacformer.language import LanguageModel, hub
from tictacformer.language.examples import MutingCost, Prompt, muting_cost
from tictacformer.language.gpt2 import read_gpt2
from tictacformer.language.tracing import Head, TextTrace, trace_text
from tictacformer.ui.hosting import check_writable


class SharedModel:
    def __init__(self) -> None:
        self.loading: Future[LanguageModel] | None = None  # the latest attempt
        self.downloaded: int | None = None  # bytes so far, while a download runs
        self._starting = threading.Lock()
        self._running = threading.Lock()  # one forward pass at a time, however many visitors
        self._trace, self._cost = lru_cache(8)(trace_text), lru_cache(64)(muting_cost)

    def load_if_downloaded(self) -> None:
        with self._starting:
            if self.loading is None and (folder := hub.cached_folder(hub.GPT2)):
                self._start(folder)

    def download(self) -> None:
        check_writable()
        with self._starting:
            if self.loading is None or (self.loading.done() and self.loading.exception()):
                self.downloaded = 0
                self._start(None)

    @property
    def model(self) -> LanguageModel:
        assert self.loading is not None
        return self.loading.result()

    def trace(self, tokens: tuple[int, ...], muted: tuple[Head, ...] = ()) -> TextTrace:
        with self._running:
            return self._trace(self.model, tokens, muted)

    def muting_cost(self, prompt: Prompt, heads: tuple[Head, ...]) -> MutingCost:
        with self._running:
            return self._cost(self.model, prompt, heads)

    def _start(self, folder: Path | None) -> None:
        loading: Future[LanguageModel] = Future()

        def count(downloaded: int) -> None:
            self.downloaded = max(self.downloaded or 0, downloaded)

        def load() -> None:
            try:
                files = folder or hub.download(hub.GPT2, count)
                self.downloaded = None
                loading.set_result(read_gpt2(files))
            except Exception as error:
                loading.set_exception(error)

        self.loading = loading
        # A daemon, so that stopping the app does not wait for a download.
        threading.Thread(target=load, name="GPT-2", daemon=True).start()


gpt2 = SharedModel()
