"""Attention's heatmaps, its formula, and the arithmetic of one picked score."""

from functools import partial

from tictacformer.formatting import count, small_percent
from tictacformer.interpret.arithmetic import score_terms, softmax_steps
from tictacformer.interpret.tracing import Trace
from tictacformer.model.config import CONTEXT_LENGTH
from tictacformer.ui.components.figures import heatmap
from tictacformer.ui.components.nodes import Action, Child, formula, note, row, table
from tictacformer.ui.components.terms import paragraph
from tictacformer.ui.views.inside.close_up import NO_SUM, Subject, number, products

Pick = tuple[int, int]  # the positions of a query and a key


def picked_score(subject: Subject, head: int) -> Pick:
    """By default, the last token's query and the key that it matches best."""
    visit, pattern = subject.visit, subject.tensor("pattern")[head]
    last, scope = len(pattern) - 1, (subject.seen.game, visit.model_name)
    query = visit.number("query", last, 0, last, scope=scope)
    return query, visit.number("key", int(pattern[query].argmax()), 0, last, scope=scope)


def heatmaps(subject: Subject, head: int, picked: Pick) -> list[Child]:
    visit, labels, tensor = subject.visit, subject.seen.labels, subject.tensor

    def pick(query: int, key: int) -> None:
        visit.setter("query")(query)
        visit.setter("key")(key)

    action = Action("pick score", pick)
    pairs = partial(heatmap, rows=labels, columns=labels, height=190, picked=picked, on_pick=action)
    turned = "After the rotation." if subject.seen.model.config.position_kind == "rotary" else None
    return [
        subject.side_by_side(
            subject.vectors("What it reads", tensor("ln1")),
            subject.vectors("Queries, Q", tensor("q")[head], "queries_and_keys", caption=turned),
            subject.vectors("Keys, K", tensor("k")[head], "queries_and_keys", caption=turned),
            subject.vectors("Values, V", tensor("v")[head], "values"),
            css="four",
        ),
        row(
            pairs("Raw scores", tensor("scores")[head], caption="How well a query matches a key."),
            pairs(
                "Masked and scaled",
                tensor("masked_scores")[head],
                caption="Crossed-out cells are future moves, which a token may not see."
                if subject.seen.model.config.causal
                else "Nothing is masked: a token can see future moves.",
            ),
            pairs(
                "Attention weights",
                tensor("pattern")[head],
                signed=False,
                limit=1,
                caption="Click any cell of these three, and see its arithmetic below.",
            ),
        ),
        subject.side_by_side(
            subject.vectors("The head's output", tensor("z")[head], "values"),
            subject.vectors("Attention output", tensor("attn_out"), caption="Of all heads."),
        ),
    ]


def arithmetic(subject: Subject, head: int, picked: Pick) -> list[Child]:
    seen, config, (query, key) = subject.seen, subject.seen.model.config, picked
    terms = score_terms(seen, subject.block, head, query, key)
    steps = softmax_steps(seen, subject.block, head, query)
    if terms is None or steps is None:
        return [note(NO_SUM), row(*_masks(seen))]
    columns = steps.scores, steps.scaled, steps.powers, steps.weights
    rows = [
        [label, number(score), number(scaled), f"{power:.3f}", small_percent(float(weight), 1)]
        for label, score, scaled, power, weight in zip(seen.labels, *columns, strict=True)
    ]
    header = [f"{seen.labels[query]} looks at", "Q Kᵀ", "+ M, ÷ √d", "e^(that − top)", "weight"]
    return [
        formula(f"softmax((Q Kᵀ + M) / √d) V,   d = {config.head_width}"),
        paragraph(
            "A query meets a key in a *dot product*: multiply them number by number, and add up."
        ),
        heatmap(
            f"Arithmetic of {seen.labels[query]} looking at {seen.labels[key]}",
            terms,
            ["query", "key", "product"],
            subject.names("queries_and_keys", terms.shape[1]),
        ),
        formula(products(terms, steps.scores[key])),
        paragraph(
            "The *mask*, M, adds −∞ where a token may not look, and dividing by √d keeps long "
            "vectors from giving huge scores. The softmax raises e (2.718…) to the power of each "
            "score, and divides by the total, so a small lead becomes a large weight. Taking the "
            "top score off them all first changes no weight."
        ),
        table(header, [*rows, ["total", "", "", f"{steps.powers.sum():.3f}", "100%"]]),
        paragraph(
            "The weights times V are the head's output. The heads' outputs are laid end to end, "
            "multiplied by one more matrix, and "
            + ("added to the stream." if config.residual else "replace the stream.")
        ),
        row(*_masks(seen)),
    ]


def _masks(seen: Trace) -> list[Child]:
    masks, spare = seen.masks(), CONTEXT_LENGTH - len(seen.tokens)
    padded = [*seen.labels, *["PAD"] * spare]
    causal = (
        "Crossed-out cells (−∞) hide the future. In training, the next move is in the context."
        if seen.model.config.causal
        else "This model has none: a token can read the very move that it should predict."
    )
    padding = (
        f"Hides filler. Beside longer games in training, this one would get {count(spare, 'PAD')}."
        if spare
        else "Hides filler. This game fills the context, so there is none."
    )
    draw = partial(heatmap, rows=padded, columns=padded, height=190, signed=False)
    return [
        draw("M: the causal mask", masks["causal"], caption=causal),
        draw("M: the padding mask", masks["padding"], caption=padding),
    ]
