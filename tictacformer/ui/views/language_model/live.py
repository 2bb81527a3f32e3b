"""GPT-2, live: a prompt, its tokens, one head's attention, and the next token."""

from dataclasses import dataclass, replace
from functools import partial
from statistics import mean

import numpy as np

from tictacformer.errors import InputError
from tictacformer.formatting import count, percent, whole_percent
from tictacformer.language.examples import EXAMPLES, PREVIOUS_TOKEN_HEAD, Example, Prompt
from tictacformer.language.hub import GPT2_MEGABYTES
from tictacformer.language.tracing import Head, TextTrace
from tictacformer.model.config import MAX_TEMPERATURE
from tictacformer.ui.components.fields import select, slider, text_field
from tictacformer.ui.components.figures import bars
from tictacformer.ui.components.nodes import (
    Action,
    Child,
    Node,
    about,
    after,
    box,
    button,
    choices,
    element,
    figure,
    note,
    notice,
    prose,
    section,
    span,
    table,
    toggle,
)
from tictacformer.ui.hosting import read_only
from tictacformer.ui.views.language_model import shared_model
from tictacformer.ui.visit import Visit
from tictacformer.web.picture_data import pack_config, text_picture

NAME = "GPT-2"
OWN = "own"
TITLES = {key: example.title for key, example in EXAMPLES.items()} | {OWN: "Your own text"}
MAX_TOKENS = 32  # rows of the picture
TOKENS_GENERATED = 8  # by one press
TOKENS_RANKED = 8
EXPLORE = (
    "Head {1} of block {0} attends to the previous token: by position, as the game's heads do. "
    "Try the others."
).format(*PREVIOUS_TOKEN_HEAD)


@dataclass(frozen=True)
class Generated:
    """What Generate has added to a prompt."""

    prompt: tuple[int, ...]
    tokens: tuple[int, ...] = ()
    to_come: int = 0


def live(visit: Visit) -> Node:
    gpt2 = shared_model.gpt2
    gpt2.load_if_downloaded()
    loading = gpt2.loading  # read once: another visitor may start a new attempt
    if loading and not loading.done():
        visit.is_waiting = True
        return section("Run GPT-2", *_progress(gpt2.downloaded))
    failure = loading.exception() if loading else None
    if failure or not loading:
        return section("Run GPT-2", *_offer(failure))
    return _running(visit)


def _offer(failure: BaseException | None) -> list[Child]:
    problem = notice(str(failure), problem=True) if failure else None
    if read_only():
        return [
            problem,
            prose(
                "GPT-2 is not available here, and a read-only app downloads nothing. Its host can "
                'fetch it by running tictacformer complete "Hello" once.'
            ),
        ]
    download = Action("download", shared_model.gpt2.download)
    return [
        prose(
            "Type a sentence, and watch GPT-2 read it in the same picture as the game. Its weights "
            "are downloaded once, from huggingface.co. What you type is not sent there."
        ),
        problem,
        box("toolbar", button(f"Download GPT-2 ({GPT2_MEGABYTES} MB)", download, "primary")),
    ]


def _progress(downloaded: int | None) -> list[Child]:
    if downloaded is None:
        return [prose("Loading GPT-2…"), element("progress", aria_label="Loading")]
    megabytes = downloaded // 10**6
    return [
        prose(f"Downloading GPT-2: {megabytes} of {GPT2_MEGABYTES} MB."),
        element("progress", value=megabytes, max=GPT2_MEGABYTES, aria_label="Download"),
    ]


def _running(visit: Visit) -> Node:
    gpt2, config = shared_model.gpt2, shared_model.gpt2.model.model.config
    text = visit.text("text")
    chosen = visit.choice("prompt", TITLES, OWN if text else None)
    example, prompt, name_field, problem = EXAMPLES.get(chosen), None, None, None
    if example:
        name = visit.text("person", example.name, scope=chosen)
        name_field = text_field("Change the name", name, partial(_set_text, visit, "person"))
        try:
            prompt = example.prompt(gpt2.model, name)
        except InputError as error:
            prompt, problem = example.prompt(gpt2.model), str(error)
    given = prompt.tokens if prompt else tuple(gpt2.model.encode(text))

    first_block, first_head = example.heads[0] if example else PREVIOUS_TOKEN_HEAD
    block = visit.number("block", first_block, 0, config.depth - 1, scope=chosen)
    head = visit.number("head", first_head, 0, config.heads - 1, scope=chosen)
    mutable = example.heads if example else ((block, head),)
    muted = mutable if visit.flag("mute", scope=chosen) else ()

    generated = visit.get("generated", Generated(given))
    generated = generated if generated.prompt == given else Generated(given)
    tokens = given + generated.tokens
    trace = gpt2.trace(tokens[-MAX_TOKENS:], muted)
    shown = (gpt2.model.decode(given) if prompt else text) + gpt2.model.decode(generated.tokens)

    def choose(key: str, typed: str = "") -> None:
        _set_text(visit, "text", typed)
        visit.setter("prompt")(key)
        visit.setter("generated")(Generated(()))

    own_text = text_field(
        "Text", shown, partial(choose, OWN), placeholder=f"A sentence of up to {MAX_TOKENS} tokens"
    )
    heads = box(
        "fields lm-heads",
        select("Block", range(config.depth), block, visit.setter("block")),
        select("Head", range(config.heads), head, visit.setter("head")),
        toggle(
            f"Mute {len(mutable)} {example.kind}" if example else "Mute this head",
            bool(muted),
            visit.setter("mute"),
        ),
    )
    attention = box(
        "stack",
        heads,
        _finding(example, prompt, (block, head), muted) if example and prompt else note(EXPLORE),
        _picture(trace, (block, head), muted, visit.temperature),
    )
    return section(
        "Run GPT-2",
        box("tabs", choices("Prompt", TITLES, chosen, choose, TITLES.__getitem__)),
        box("fields lm-prompt", own_text, name_field),
        notice(problem, problem=True),
        _tokens(trace, len(generated.tokens), len(tokens), is_empty=not (prompt or text)),
        box("lm-live", attention, _next_token(visit, trace, generated)),
    )


def _set_text(visit: Visit, setting: str, typed: str) -> None:
    """A browser can send half of an emoji, which neither a tokenizer nor a link can hold."""
    visit.setter(setting)(typed.encode(errors="replace").decode())


def _tokens(trace: TextTrace, generated: int, total: int, *, is_empty: bool) -> Node:
    first_generated = len(trace.tokens) - generated
    chips = (
        span("chip latest" if pos >= first_generated else "chip", word, data_tip=f"token {token}")
        for pos, (token, word) in enumerate(zip(trace.tokens, trace.words, strict=True))
    )
    said = f"It reads {count(total, 'token')}: words and pieces of words. A · stands for a space."
    if any("#" in word[:-1] for word in trace.words):
        said += " A # with a number is part of a character, such as an emoji."
    if is_empty:
        said = "With no text, it reads only the token that separates one document from the next."
    limit = f"This page reads only the last {MAX_TOKENS} of these {total:,} tokens."
    return box(
        "stack",
        box("chips", *chips, role="group", aria_label="Tokens"),
        notice(limit) if total > MAX_TOKENS else note(said),
    )


def _finding(example: Example, prompt: Prompt, head: Head, muted: tuple[Head, ...]) -> Node:
    """What the heads do on the prompt itself, whatever has been generated after it."""
    trace = shared_model.gpt2.trace(prompt.tokens, muted)
    answer, weight = trace.words[prompt.source], float(trace.attention(head)[prompt.source])
    listed = ", ".join(f"{block}.{number}" for block, number in sorted(example.heads))
    finding = prose(
        f"{example.does} From “{trace.words[-1]}”, head {head[0]}.{head[1]} puts ",
        element("strong", "", f"{whole_percent(weight)} of its attention on “{answer}”."),
    )
    if not muted:
        hint = (
            f"Heads {listed} (block.head) are among those that do this. Where they find nothing, "
            "they rest on the first token. Guess what happens without them."
        )
        return box("stack", finding, note(hint))
    cost = shared_model.gpt2.muting_cost(prompt, muted)
    low, high = (percent(extreme(cost.controls), 1) for extreme in (min, max))
    rows = [
        ["none", percent(cost.intact, 1)],
        [listed, percent(cost.muted, 1)],
        [f"{len(muted)} others, at random", percent(mean(cost.controls), 1)],
    ]
    method = (
        f"A muted head's output is set to zero. The last row is the mean of {len(cost.controls)} "
        f"draws from the same blocks, which ran from {low} to {high}. All are at temperature 1."
    )
    measured = table(["heads muted", f"probability of “{answer}”"], rows)
    return box("stack lm-cost", finding, measured, prose(cost.verdict), note(method))


def _picture(trace: TextTrace, head: Head, muted: tuple[Head, ...], temperature: float) -> Node:
    config = trace.language_model.model.config
    spec = text_picture(
        NAME,
        pack_config(config),
        trace.tensors,
        words=trace.words,
        guesses=[trace.likeliest(temperature, 1, pos)[0] for pos in range(len(trace.tokens))],
        temperature=temperature,
        block=head[0],
        head=head[1],
        muted=muted,
    )
    whose = about(NAME, block=head[0], head=head[1], temperature=temperature)
    return figure("The transformer", ["transformer-picture", spec], about=whose)


def _next_token(visit: Visit, trace: TextTrace, generated: Generated) -> Node:
    keep = visit.setter("generated")

    def sample() -> None:
        token = trace.sample(visit.temperature, np.random.default_rng())
        to_come = 0 if token == trace.language_model.end_token else generated.to_come - 1
        keep(Generated(generated.prompt, (*generated.tokens, token), to_come))

    start = Action("generate", partial(keep, replace(generated, to_come=TOKENS_GENERATED)))
    clear = Action("clear", partial(keep, Generated(generated.prompt)))
    set_temperature = partial(setattr, visit, "temperature")
    return box(
        "stack",
        slider("Temperature", visit.temperature, 0.0, MAX_TEMPERATURE, 0.01, set_temperature),
        box(
            "toolbar",
            button("Generate", None if generated.to_come else start, "primary"),
            button("Clear", clear if generated.tokens else None),
        ),
        bars(
            "The next token",
            dict(trace.likeliest(visit.temperature, TOKENS_RANKED)),
            f"The likeliest of {trace.language_model.model.config.vocab_size:,}. Generate draws "
            "one by these probabilities, adds it to the text, and runs the model again.",
            kind="shares",
            about=about(NAME, temperature=visit.temperature),
        ),
        after(50, Action(f"token {len(generated.tokens)}", sample)) if generated.to_come else None,
    )
