"""The positions that a model gets wrong, sorted into kinds."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from tictacformer.data.histories import HISTORY_MOVES, HistoryKind, games_reaching
from tictacformer.data.labels import token_labels
from tictacformer.data.tokenizer import TOKEN_NAMES, square_of
from tictacformer.errors import MAX_SEED, check_choice, check_whole
from tictacformer.evaluation.kv_cache import cached_predictor
from tictacformer.evaluation.predictions import predict
from tictacformer.games.fading import FadingGame
from tictacformer.solvers.perfect import solve
from tictacformer.solvers.retrograde import WIN, solution
from tictacformer.storage.checkpoint import ModelName, load

# A mistake is of the first kind that fits it.
MISTAKE_KINDS = {
    "illegal move": "plays a token that is not a legal move",
    "missed win": "can win at once, and gives the win away",
    "missed block": "lets the opponent win on the next move",
    "lost a deeper win": "gives away a win that was several moves off",
    "lost a draw": "turns a draw into a loss several moves off",
    "not the best": "keeps the result, but wins more slowly or loses sooner than it could",
}


@dataclass(frozen=True)
class Mistake:
    game: FadingGame
    kind: str
    token: int
    confidence: float  # the token's probability at temperature 1

    def __str__(self) -> str:
        return describe_choice(self.game, self.token)


@dataclass(frozen=True)
class Mistakes:
    counts: dict[str, int]  # over all unfinished positions, by kind
    examples: dict[str, list[Mistake]]  # by kind, the most confident first


def find_mistakes(
    model: nn.Module | ModelName, history: HistoryKind = "short", *, limit: int = 200, seed: int = 0
) -> Mistakes:
    """Ask about every position once. Of each kind, keep `limit` spread from sure to unsure."""
    check_choice("history", history, HISTORY_MOVES)
    limit, seed = check_whole("limit", limit, 0, 10**6), check_whole("seed", seed, 0, MAX_SEED)
    solved, labels = solution(), token_labels()
    positions = solved.positions.unfinished
    games = games_reaching(positions, HISTORY_MOVES[history], seed)
    top = torch.from_numpy(cached_predictor(model)(games.last_contexts())).softmax(1).max(1)
    confidence, token = top.values.numpy(), top.indices.numpy()

    unsafe, won = ~labels.safe[positions, token], solved.value[positions] == WIN
    kind = np.select(
        [
            ~labels.legal[positions, token],
            unsafe & (solved.plies[positions] == 1),
            unsafe & (solved.plies[solved.positions.children[positions, square_of(token)]] == 1),
            unsafe & won,
            unsafe,
            ~labels.best[positions, token],
        ],
        range(len(MISTAKE_KINDS)),
        default=-1,
    )
    counts, examples = {}, {}
    for number, name in enumerate(MISTAKE_KINDS):
        rows = np.flatnonzero(kind == number)
        rows = rows[np.argsort(-confidence[rows], kind="stable")]
        kept = rows[np.linspace(0, len(rows) - 1, min(limit, len(rows))).astype(int)]
        counts[name] = len(rows)
        examples[name] = [
            Mistake(games[i], name, int(token[i]), float(confidence[i])) for i in kept
        ]
    return Mistakes(counts, examples)


def clearest_mistake(model: ModelName, control: ModelName) -> FadingGame | None:
    """A short game after which `model` plays a move that is not safe, and `control` a safe one.

    A newcomer sees a mistake best before any mark fades, and if it misses a win or a block.
    """

    def order(mistake: Mistake) -> tuple[bool, bool, bool, int]:
        moves, can_win = len(mistake.game.moves), solve(mistake.game).outcome.plies == 1
        return moves > 5, not can_win, mistake.kind != "missed block", moves

    network, other = load(model), load(control)
    found = [mistake for kind in find_mistakes(network).examples.values() for mistake in kind]
    for game in (mistake.game for mistake in sorted(found, key=order)):
        safe = set(solve(game).safe)
        # On a board, an illegal top token gives way to the top legal move, which may be safe.
        own, others = (predict(each, game).top_moves for each in (network, other))
        if safe.isdisjoint(own) and safe.issuperset(others):
            return game
    return None


def describe_choice(game: FadingGame, token: int) -> str:
    """One sentence that sets the model's token beside perfect play."""
    verdict, name = solve(game), TOKEN_NAMES[token]
    better = f"{game.to_move}{verdict.best[0]} {verdict.outcome}"
    if name[0] != game.to_move or square_of(token) not in verdict.moves:
        return f"Its top token is {name}, which is not a legal move; {better}."
    if square_of(token) in verdict.best:
        return f"It plays {name}, a best move, which {verdict.outcome}."
    return f"It plays {name}, which {verdict.moves[square_of(token)]}; {better}."
