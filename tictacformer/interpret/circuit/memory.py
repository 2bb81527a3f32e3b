"""Generalisation or memorisation: a model's skills in the positions held out of its training."""

import numpy as np

from tictacformer.data.labels import kept_out_of, token_labels
from tictacformer.errors import InputError
from tictacformer.evaluation.predictions import Floats, predictor
from tictacformer.interpret.circuit.surrogates import by_games_of_every_length
from tictacformer.interpret.skills import Skills, right_tokens, rows_by_skill
from tictacformer.model.config import VOCAB_SIZE
from tictacformer.solvers.positions import Flags, Ints, all_positions
from tictacformer.solvers.retrograde import LOSS, solution
from tictacformer.storage.checkpoint import ModelName, read_info


def seen_and_unseen(checkpoint: ModelName) -> dict[str, Skills]:
    """The skills of a model trained with `--holdout`, in the positions that it saw and the others.

    Positions that differ only in their oldest mark are siblings. Every move that both allow leads
    to the same position, so what is stored about one would serve for the other. The fair test is
    therefore an unseen position with no seen sibling. The control there takes a win at hand, and
    otherwise plays any move that does not lose at once.
    """
    kept_out = kept_out_of(read_info(checkpoint).training)
    if kept_out is None:
        raise InputError("This model was shown every position. Train one with `--holdout 0.5`.")
    table, sample = all_positions(), by_games_of_every_length(all_positions().unfinished)
    at = sample.positions
    seen = ~kept_out[at]
    siblings = np.column_stack([table.marks[at, 1:], table.o_to_move[at]])
    family = np.unique(siblings, axis=0, return_inverse=True)[1]
    alone = ~np.isin(family, family[seen])

    chosen = np.eye(VOCAB_SIZE, dtype=np.float32)[predictor(checkpoint)(sample.windows).argmax(1)]
    needs = rows_by_skill(sample)

    def skills(probabilities: Floats, rows: Flags) -> Skills:
        """NaN for a skill that none of these rows needs."""
        shown = {s: (probabilities * right_tokens(s)[at])[rows & needs[s]].sum(1) for s in needs}
        return {s: float(right.mean()) if len(right) else np.nan for s, right in shown.items()}

    return {
        "seen": skills(chosen, seen),
        "unseen": skills(chosen, ~seen),
        "unseen, with no seen sibling": skills(chosen, alone),
        "control: wins and blocks only": skills(_short_sighted(at), alone),
    }


def _short_sighted(positions: Ints) -> Floats:
    """[n, 20] the probability of each token, for a player that looks only two moves ahead."""
    solved, table = solution(), all_positions()
    children = table.children[positions]
    wins = (solved.plies[children] == 0) & (solved.value[children] == LOSS)
    merit = table.legal[positions] * (2 + wins - (solved.plies[children] == 1))
    squares = merit == merit.max(1, keepdims=True)
    tokens = np.pad(np.tile(squares, 2), ((0, 0), (0, 2))) & token_labels().legal[positions]
    return np.asarray(tokens / tokens.sum(1, keepdims=True), np.float32)
