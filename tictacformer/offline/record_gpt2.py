"""Record GPT-2 for the story, from its real weights, which are downloaded if need be.

python -m tictacformer.offline.record_gpt2
"""

from pathlib import Path
from typing import Any

import torch

from tictacformer.language import load_language_model
from tictacformer.language.examples import EXAMPLES, Example, muting_cost
from tictacformer.language.generation import LanguageModel
from tictacformer.language.tracing import Head, token_label, trace_text
from tictacformer.offline.recording import FILE, FORMAT
from tictacformer.storage.files import write_json
from tictacformer.web.picture_data import pack_config, text_picture

LIKELIEST = 4  # next tokens kept after each token
GENERATED = 7  # tokens that GPT-2 adds to its prompt
# Each prompt's title, its example, and a name in place of the example's own.
_PROMPTS = (
    ("Finish a name", "induction", None),
    ("Another name", "induction", "Okonkwo"),
    ("Who gets it?", "name-mover", None),
)


def record(path: Path) -> None:
    gpt2 = load_language_model("gpt2")
    fields = {
        "parameters": gpt2.model.parameter_count,
        "generation": _generation(gpt2, EXAMPLES["induction"]),
        "prompts": [{"title": t, **_prompt(gpt2, EXAMPLES[k], name)} for t, k, name in _PROMPTS],
    }
    write_json(path, FORMAT, fields)


def _generation(gpt2: LanguageModel, example: Example) -> dict[str, Any]:
    tokens = list(gpt2.encode(f"{example.before} {example.name}{example.after}"))
    for _ in range(GENERATED):
        tokens.append(int(gpt2.next_logits(torch.tensor([tokens])).argmax()))
    return {**_text(gpt2, tokens, example.heads[0]), "given": len(tokens) - GENERATED}


def _prompt(gpt2: LanguageModel, example: Example, name: str | None) -> dict[str, Any]:
    prompt = example.prompt(gpt2, name)
    cost = muting_cost(gpt2, prompt, example.heads)
    muting = {"intact": cost.intact, "muted": cost.muted, "control": cost.control}
    return {
        **_text(gpt2, list(prompt.tokens), example.heads[0]),
        "does": example.does,
        "answer": token_label(gpt2, prompt.answer),
        "source": prompt.source,  # where the answer stands earlier in the prompt
        "muting": {"heads": len(example.heads), **muting},
    }


def _text(gpt2: LanguageModel, tokens: list[int], head: Head) -> dict[str, Any]:
    seen = trace_text(gpt2, tokens)
    likeliest = [seen.likeliest(1, LIKELIEST, pos) for pos in range(len(tokens))]
    picture = text_picture(
        "GPT-2",
        pack_config(gpt2.model.config),
        seen.tensors,
        words=seen.words,
        guesses=[top[0] for top in likeliest],
        temperature=1,
        block=head[0],
        head=head[1],
    )
    rows = [[{"word": word, "probability": p} for word, p in top] for top in likeliest]
    return {"picture": picture, "likeliest": rows}


if __name__ == "__main__":
    record(FILE)
