"""Language model: GPT-2, or a character model of your own, in the same picture as the game."""

import threading
from functools import lru_cache
from html import escape

import streamlit as st

from tictacformer.errors import InputError
from tictacformer.formatting import count, percent, small_percent, whole_percent
from tictacformer.language import LanguageModel
from tictacformer.language.examples import (
    EXAMPLES,
    PREVIOUS_TOKEN_HEAD,
    Example,
    MutingCost,
    Prompt,
    muting_cost,
)
from tictacformer.language.hub import GPT2_MEGABYTES
from tictacformer.language.tracing import Head, TextTrace, mute_heads, trace_text
from tictacformer.runs.catalogue import describe_shape
from tictacformer.ui import controls, language_models
from tictacformer.ui.charts import bar_chart
from tictacformer.ui.components.picture import show_picture
from tictacformer.ui.hosting import read_only
from tictacformer.ui.visit import Visit, current_visit
from tictacformer.ui.widgets import as_code, every, linked, linked_text, show_problem
from tictacformer.web.picture_data import pack_config, text_picture

GPT2, OWN_TEXT = "GPT-2", "own"
PROMPTS = {key: example.title for key, example in EXAMPLES.items()} | {OWN_TEXT: "Your own text"}
TOKENS_RANKED = 8
# How many tokens the model is given, each a row of the picture, and how many Generate adds.
TOKENS_READ, TOKENS_ADDED = 32, 8
CHARACTERS_READ, CHARACTERS_ADDED = 64, 80

_ONE_PASS_AT_A_TIME = threading.Lock()  # however many visitors there are


def show() -> None:
    visit = current_visit()
    st.subheader("The same code, on text", anchor=False)
    st.write(
        "A language model writes as the game's model plays: it reads the tokens so far, and "
        "predicts the next. To train one of your own, run `tictacformer train --text FILE`."
    )
    left, right = st.columns([1, 1.9], gap="large")
    with left:
        names = [GPT2, *language_models.character_models(visit.catalogue)]
        name = st.selectbox("Model", names, **linked("language_model", names))
        model = _gpt2() if name == GPT2 else language_models.open_character_model(name)
        if model is None:
            return
        config = model.model.config
        st.caption(f"{model.model.parameter_count:,} parameters: {describe_shape(config)}.")
        try:
            example, prompt, text = _choose_prompt(model, has_examples=name == GPT2)
            model.encode(text)
        except InputError as error:
            show_problem("The model cannot read that.", error)
            return
        controls.temperature_slider(visit)
    with right:
        head, muted = _choose_head(model, example, name == GPT2)
        if example and prompt:
            _finding(model, example, prompt, head, muted)

    with left:
        text += _generate(visit, model, (name, text), muted)
        tokens = model.encode(text)
        seen = _trace(model, _window(model, tokens), muted)
        likeliest = dict(seen.likeliest(visit.temperature, min(TOKENS_RANKED, config.vocab_size)))
        bar_chart("The next token", likeliest, lambda share: small_percent(share, 1))
        st.caption(
            f"The likeliest of {config.vocab_size:,}. Generate draws one by these probabilities, "
            "adds it to the text, and runs the model again."
        )
    with right:
        _picture(name, seen, head, muted, visit.temperature)
        st.caption(
            f"The picture has the text's last {count(len(seen.tokens), 'token')}. "
            "A · is a space, a ↵ a line break, and a # with a number is part of a character."
        )


def _gpt2() -> LanguageModel | None:
    """The model if it is ready. Otherwise its progress, or a button that fetches it."""
    gpt2 = language_models.gpt2
    attempt = gpt2.latest_attempt()
    if attempt and not attempt.done():
        megabytes = min(gpt2.downloaded // 10**6, GPT2_MEGABYTES)
        said = f"Downloading: {megabytes} of {GPT2_MEGABYTES} MB" if megabytes else "Loading…"
        st.progress(megabytes / GPT2_MEGABYTES, said)
        every(0.5, lambda: None)
        return None
    if attempt and not attempt.exception():
        return attempt.result()
    if attempt:
        show_problem("GPT-2 cannot be opened.", attempt.exception())
    if read_only():
        st.info("A read-only app downloads nothing. Its host can: `tictacformer complete Hi`.")
        st.button("Look again", on_click=gpt2.open, args=[False])
    else:
        st.write("It is downloaded once, from huggingface.co. What you type is not sent there.")
        label = f"Download GPT-2 ({GPT2_MEGABYTES} MB)"
        st.button(label, on_click=gpt2.open, args=[True], type="primary")
    return None


def _choose_prompt(
    model: LanguageModel, *, has_examples: bool
) -> tuple[Example | None, Prompt | None, str]:
    chosen = OWN_TEXT
    if has_examples:
        choice = linked("prompt", list(PROMPTS))
        chosen = st.selectbox("Prompt", PROMPTS, format_func=PROMPTS.__getitem__, **choice)
    if chosen == OWN_TEXT:
        return None, None, st.text_area("Text", **linked_text("text"))
    example = EXAMPLES[chosen]
    person = st.text_input("Change the name", placeholder=example.name, **linked_text("person"))
    prompt = example.prompt(model, person.strip() or None)
    return example, prompt, model.decode(prompt.tokens)


def _choose_head(
    model: LanguageModel, example: Example | None, is_gpt2: bool
) -> tuple[Head, tuple[Head, ...]]:
    """The head to draw, and those that are muted."""
    config = model.model.config
    usual = example.heads[0] if example else PREVIOUS_TOKEN_HEAD if is_gpt2 else (0, 0)
    blocks, heads = range(config.depth), range(config.heads)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        block = st.selectbox("Block", blocks, width=100, **linked("text_block", blocks, usual[0]))
        head = st.selectbox("Head", heads, width=100, **linked("text_head", heads, usual[1]))
        mutable = example.heads if example else ((block, head),)
        is_muted = st.toggle(
            f"Mute {len(mutable)} {example.kind}" if example else "Mute this head",
            help="A muted head's output is set to zero.",
            **linked("mute", (False, True)),
        )
    return (block, head), mutable if is_muted else ()


def _finding(
    model: LanguageModel, example: Example, prompt: Prompt, head: Head, muted: tuple[Head, ...]
) -> None:
    """What the heads do on the prompt itself, whatever has been generated after it."""
    seen = _trace(model, prompt.tokens, muted)
    answer, weight = as_code(seen.words[prompt.source]), seen.attention(head)[prompt.source]
    listed = ", ".join(f"{block}.{number}" for block, number in sorted(example.heads))
    st.write(f"{example.does} Heads {listed} (block.head) are among those that do this.")
    with st.container(horizontal=True):
        st.metric(f"Attention of {head[0]}.{head[1]} on {answer}", whole_percent(float(weight)))
        if muted:
            cost = _muting_cost(model, prompt, muted)
            low, high = percent(min(cost.controls), 1), percent(max(cost.controls), 1)
            method = (
                f"The mean of {len(cost.controls)} random draws of as many other heads from the "
                f"same blocks. They ran from {low} to {high}. All are at temperature 1."
            )
            st.metric(f"Probability of {answer}", percent(cost.intact, 1))
            st.metric("With these muted", percent(cost.muted, 1))
            st.metric("With others muted", percent(cost.control, 1), help=method)


def _generate(
    visit: Visit, model: LanguageModel, start: tuple[str, str], muted: tuple[Head, ...]
) -> str:
    """What has been generated from `start`, a model's name and a text. The box is not touched."""
    text, generated = start[1], st.session_state.setdefault("generated", {})
    shown = st.container(border=True).empty()
    with st.container(horizontal=True):
        is_asked = st.button("Generate", type="primary")
        st.button("Clear", on_click=generated.pop, args=[start, ""])

    def draw() -> None:
        typed, added = (escape(t).replace("\n", "<br>") for t in (text, generated.get(start, "")))
        style = "margin:0;white-space:pre-wrap;overflow-wrap:anywhere"
        shown.html(f'<p class="generated" style="{style}">{typed}<b>{added}</b>▏</p>')

    draw()
    if is_asked:
        context = model.decode(_window(model, model.encode(text + generated.get(start, ""))))
        number = CHARACTERS_ADDED if model.alphabet else TOKENS_ADDED
        pieces = model.generate(context, number, visit.temperature, hook=mute_heads([muted]))
        while True:
            with _ONE_PASS_AT_A_TIME:
                piece = next(pieces, None)
            if piece is None:
                break
            generated[start] = generated.get(start, "") + piece
            draw()
    return str(generated.get(start, ""))


def _picture(
    name: str, seen: TextTrace, head: Head, muted: tuple[Head, ...], temperature: float
) -> None:
    spec = text_picture(
        name,
        pack_config(seen.language_model.model.config),
        seen.tensors,
        words=seen.words,
        guesses=[seen.likeliest(temperature, 1, pos)[0] for pos in range(len(seen.tokens))],
        temperature=temperature,
        block=head[0],
        head=head[1],
        muted=muted,
    )
    show_picture("text picture", spec)


def _window(model: LanguageModel, tokens: list[int]) -> tuple[int, ...]:
    most = CHARACTERS_READ if model.alphabet else TOKENS_READ
    return tuple(tokens[-min(most, model.model.config.context_length) :])


@lru_cache(maxsize=8)
def _trace(model: LanguageModel, tokens: tuple[int, ...], muted: tuple[Head, ...]) -> TextTrace:
    with _ONE_PASS_AT_A_TIME:
        return trace_text(model, tokens, muted)


@lru_cache(maxsize=64)
def _muting_cost(model: LanguageModel, prompt: Prompt, heads: tuple[Head, ...]) -> MutingCost:
    with _ONE_PASS_AT_A_TIME:
        return muting_cost(model, prompt, heads)
