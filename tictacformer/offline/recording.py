"""The stored recording of GPT-2 on a few prompts, which lets `page` do without a download."""

from pathlib import Path
from typing import Any

from tictacformer.storage.files import Format, read_json, shipped_folder

FILE = shipped_folder() / "gpt2.recording.json"
_TEXT = {
    "picture": dict,  # the words, one head, and its tensors: see `text_picture`
    "likeliest": [[{"word": str, "probability": float}]],  # after each token
}
_PROMPT = {**_TEXT, "title": str, "does": str, "answer": str, "source": int}
_MUTING = {"heads": int, "intact": float, "muted": float}  # the answer's probability
FORMAT = Format(
    "recording",
    2,
    {
        "parameters": int,
        "generation": {**_TEXT, "given": int},  # After so many words, each is GPT-2's top token.
        "prompts": [{**_PROMPT, "muting": {**_MUTING, "control": float}}],
    },
    older={1: {"parameters": int, "prompts": [{**_PROMPT, "muting": {**_MUTING, "verdict": str}}]}},
    remedy="Run `python -m tictacformer.offline.record_gpt2`.",
)


def read_recording(path: Path = FILE) -> dict[str, Any]:
    return read_json(path, FORMAT)
