"""Record GPT-2 for the story, from its real weights, which are downloaded if need be.

python -m tictacformer.offline.record_gpt2
"""

from pathlib import Path
from typing import Any

from tictacformer.language import load_language_model
from tictacformer.language.examples import EXAMPLES, WHAT_CHATGPT_ADDS, Example, muting_cost
from tictacformer.language.generation import LanguageModel
from tictacformer.language.tracing import token_label, trace_text
from tictacformer.offline.recording import FILE_NAME, FORMAT
from tictacformer.storage.files import shipped_folder, write_json
from tictacformer.web.picture_data import pack_config, text_picture

LIKELIEST = 4  # next tokens kept after each token
# Each prompt's title, its example, and a name in place of the example's own.
_PROMPTS = (
    ("Finish a name", "induction", None),
    ("Another name", "induction", "Okonkwo"),
    ("Who gets it?", "name-mover", None),
)


def record(path: Path) -> None:
    gpt2 = load_language_model("gpt2")
    prompts = [
        {"title": title, **_prompt(gpt2, EXAMPLES[key], name)} for title, key, name in _PROMPTS
    ]
    fields = {
        "parameters": gpt2.model.parameter_count,
        "prompts": prompts,
        "chatgpt": " ".join(WHAT_CHATGPT_ADDS),
    }
    write_json(path, FORMAT, fields)


def _prompt(gpt2: LanguageModel, example: Example, name: str | None) -> dict[str, Any]:
    prompt, config = example.prompt(gpt2, name), gpt2.model.config
    seen, cost = trace_text(gpt2, prompt.tokens), muting_cost(gpt2, prompt, example.heads)
    likeliest = [seen.likeliest(1, LIKELIEST, pos) for pos in range(len(prompt.tokens))]
    block, head = example.heads[0]
    return {
        "does": example.does,
        "picture": text_picture(
            "GPT-2",
            pack_config(config),
            seen.tensors,
            words=seen.words,
            guesses=[top[0] for top in likeliest],
            temperature=1,
            block=block,
            head=head,
        ),
        "likeliest": [[{"word": word, "probability": p} for word, p in top] for top in likeliest],
        "answer": token_label(gpt2, prompt.answer),
        "source": prompt.source,
        "muting": {
            "heads": len(example.heads),
            "intact": cost.intact,
            "muted": cost.muted,
            "verdict": cost.verdict,
        },
    }


if __name__ == "__main__":
    record(shipped_folder() / FILE_NAME)
