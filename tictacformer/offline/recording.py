"""The stored recording of GPT-2 on a few prompts, which lets `page` do without a download."""

from pathlib import Path
from typing import Any

from tictacformer.storage.files import Format, read_json, shipped_folder

FORMAT = Format(
    "recording",
    1,
    {
        "parameters": int,
        "chatgpt": str,  # what it adds
        "prompts": [
            {
                "title": str,
                "does": str,  # what such a head does
                "picture": dict,  # the words, the head, and its tensors: see `text_picture`
                "likeliest": [[{"word": str, "probability": float}]],  # after each token
                "answer": str,
                "source": int,  # where the answer stands earlier in the prompt
                "muting": {"heads": int, "intact": float, "muted": float, "verdict": str},
            }
        ],
    },
    remedy="Run `python -m tictacformer.offline.record_gpt2`.",
)
FILE_NAME = "gpt2.recording.json"


def read_recording(path: Path | None = None) -> dict[str, Any]:
    """By default, the one that comes with the package."""
    return read_json(path or shipped_folder() / FILE_NAME, FORMAT)
