"""Prompts on which some heads of GPT-2 small do a nameable job, and what muting those costs."""

import random
from dataclasses import dataclass

import torch

from tictacformer.errors import InputError
from tictacformer.language.generation import LanguageModel
from tictacformer.language.tracing import Head, mute_heads

MAX_NAME_TOKENS = 8
CONTROLS = 8
PREVIOUS_TOKEN_HEAD: Head = (4, 11)


@dataclass(frozen=True)
class Prompt:
    tokens: tuple[int, ...]
    answer: int  # the token that should come next
    source: int  # the position of that token earlier in the prompt


@dataclass(frozen=True)
class Example:
    title: str
    before: str  # The prompt is `before`, a name, and `after`. The name should then come again.
    name: str
    after: str
    begins_name: bool  # whether the prompt goes on into the second name, up to its last token
    kind: str  # what the literature calls these heads
    does: str
    heads: tuple[Head, ...]  # the first is the one to show

    def prompt(self, language_model: LanguageModel, name: str | None = None) -> Prompt:
        name = " ".join((self.name if name is None else name).split())
        before, named, after = map(language_model.encode, (self.before, f" {name}", self.after))
        if not name or len(named) > MAX_NAME_TOKENS:
            raise InputError(f"Give a name of 1 to {MAX_NAME_TOKENS} tokens, such as {self.name}.")
        given = len(named) - 1 if self.begins_name else 0
        return Prompt((*before, *named, *after, *named[:given]), named[given], len(before) + given)


# Each has the heads of a few neighbouring blocks that attend strongly to the earlier name.
EXAMPLES = {
    "induction": Example(
        title="Finish a name",
        before="Mr",
        name="Quillby",
        after=" met Mrs Zanter. Later, Mr",
        begins_name=True,
        kind="induction heads",
        does="An induction head finds where the latest token came before, and attends to what "
        "followed it there.",
        heads=((6, 9), (5, 1), (5, 5), (7, 2), (7, 10)),
    ),
    "name-mover": Example(
        title="Who gets the drink?",
        before="When",
        name="Mary",
        after=" and John went to the store, John gave a drink to",
        begins_name=False,
        kind="name mover heads",
        does="A name mover head attends to the person who has not been mentioned again, and "
        "copies that name.",
        heads=((9, 9), (9, 6), (10, 0)),
    ),
}


@dataclass(frozen=True)
class MutingCost:
    """The probability of a prompt's answer, at temperature 1."""

    intact: float
    muted: float
    controls: tuple[float, ...]  # each with other heads muted instead

    @property
    def control(self) -> float:
        return sum(self.controls) / len(self.controls)


def muting_cost(
    language_model: LanguageModel, prompt: Prompt, heads: tuple[Head, ...]
) -> MutingCost:
    """Mute `heads`. As a control, mute as many other heads of the same blocks, drawn at random."""
    rng, per_block = random.Random(0), language_model.model.config.heads
    controls: list[list[Head]] = [[] for _ in range(CONTROLS)]
    for control in controls:
        for block, _ in heads:
            in_block = ((block, head) for head in range(per_block))
            control.append(rng.choice([h for h in in_block if h not in (*heads, *control)]))
    rows = [(), heads, *controls]
    logits = language_model.next_logits(torch.tensor([prompt.tokens] * len(rows)), mute_heads(rows))
    intact, muted, *others = logits.softmax(-1)[:, prompt.answer].tolist()
    return MutingCost(intact, muted, tuple(others))
