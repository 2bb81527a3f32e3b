"""The Lab's logit lens and attribution."""

import numpy as np

from tictacformer.data.tokenizer import TOKEN_NAMES, encode
from tictacformer.errors import InputError
from tictacformer.games import FadingGame
from tictacformer.interpret import attribute, logit_lens, trace
from tictacformer.interpret.tracing import in_block
from tictacformer.ui.components.boards import prediction_figure, small_board
from tictacformer.ui.components.figures import bars, heatmap
from tictacformer.ui.components.nodes import (
    Node,
    about,
    choices,
    figure,
    note,
    notice,
    prose,
    row,
    section,
)
from tictacformer.ui.components.scene import scene
from tictacformer.ui.views.lab.shared import about_play
from tictacformer.ui.visit import Visit

NEURONS_LISTED = 8


def show(visit: Visit) -> None:
    game, played, switch = visit.game, None, None
    title = f"Logit lens: {game.to_move} to move on this board"
    if _model_moved_last(visit):
        last = encode(game)[-1]
        labels = {"last": f"Its last move, {TOKEN_NAMES[last]}", "next": "The board as it is now"}
        moment = visit.choice("moment", labels)
        switch = choices("Moment", labels, moment, visit.setter("moment"), labels.__getitem__)
        if moment == "last":
            game, played = game.after(len(game.moves) - 1), last
            title = f"Logit lens: its turn, just before {TOKEN_NAMES[last]}"
    if game.is_over:
        title = "Logit lens: after the end of the game"
    stages = logit_lens(visit.model, game, visit.temperature)
    boards = (prediction_figure(f"After {name}", said) for name, said in stages.items())
    lens = section(
        title,
        switch,
        prose("What would it say if it stopped early? Each stage is read as if it were the last."),
        row(*boards, css="boards"),
        note("Captions are of the top token. A sampled or typed move may be another.")
        if played is not None
        else None,
        heatmap("Logits by stage", [s.logits for s in stages.values()], list(stages), TOKEN_NAMES),
        about=about_play(visit),
    )
    try:
        scene("lens", lens, _attribution(visit, game, played))
    except InputError as reason:
        scene("lens", lens, notice(str(reason)))


def _model_moved_last(visit: Visit) -> bool:
    """By the seats, which a link holds too."""
    mover = "O" if visit.game.to_move == "X" else "X"
    its_seat = visit.table.seat not in (mover, "Both")
    return bool(visit.game.moves) and its_seat and visit.computer_for(mover) == visit.model_name


def _attribution(visit: Visit, game: FadingGame, played: int | None) -> Node:
    model, seen = visit.model, trace(visit.model, game)
    prediction = seen.prediction(1)
    options = {TOKEN_NAMES[t]: t for t in sorted({*prediction.legal_tokens, prediction.top_token})}
    usual = TOKEN_NAMES[prediction.top_token if played is None else played]
    name = visit.choice("token", options, usual, scope=(game, visit.model_name))
    split = attribute(model, game, options[name])

    heads = [in_block(model, b, f"head {h}") for b, h in np.ndindex(split.by_move.shape[:2])]
    present, _ = seen.by_square(split.by_move.sum((0, 1)))
    neurons: list[Node] = [note("This model has no MLP, so no neuron has a share.")]
    if model.config.mlp:
        shares = {
            in_block(model, block, f"neuron {neuron}"): float(share)
            for (block, neuron), share in np.ndenumerate(split.by_neuron)
        }
        strongest = sorted(shares, key=lambda neuron: -abs(shares[neuron]))[:NEURONS_LISTED]
        blocks = [f"block {block}" for block in range(model.config.depth)]
        neurons = [
            bars(f"{name} by neuron: the largest", {n: shares[n] for n in strongest}),
            heatmap(f"{name} by neuron: all", split.by_neuron, blocks),
        ]
    return section(
        f"Who wrote the logit of {name}, {split.logit:.2f}?",
        prose(
            "The final stream is a sum, so with any LayerNorm's scale held still, the logit is "
            "too. These are direct shares: a head that informs an MLP gets no credit for it."
            if model.config.residual
            else "Without residual connections only the last sublayer reaches the end directly, so "
            "every other part's direct share is zero."
        ),
        choices("Token", options, name, visit.setter("token")),
        row(bars(f"{name} by part", split.parts), neurons[0], css="wide"),
        row(
            heatmap(
                f"{name} by head and earlier move",
                split.by_move.reshape(len(heads), -1),
                heads,
                seen.labels,
            ),
            figure(
                f"{name} by mark on the board",
                small_board(game, present, limit=max([1e-6, *map(abs, present.values())])),
                "All heads together. START and faded moves are in the heatmap only.",
            ),
            css="wide",
        ),
        *neurons[1:],
        about=about(visit.model_name),
    )
