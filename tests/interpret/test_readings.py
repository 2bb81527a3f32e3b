"""What Inside says of a model: each reading holds where it should, and says so where not."""

import numpy as np
import pytest
from support import FINISHED, LONG_GAME, MID_GAME

from tictacformer import InputError, ModelConfig, load, parse_game
from tictacformer.interpret import trace
from tictacformer.interpret.boards import fit_board_readers, fit_head_readers
from tictacformer.interpret.captions import caption_heads, caption_order, token_likeness
from tictacformer.interpret.mlp_effect import mlp_effect
from tictacformer.model import by_hand
from tictacformer.model.transformer import untrained

UNTRAINED = untrained(ModelConfig(heads=2))
BLOCK = parse_game("X0 O4 X1")


def test_tokens_are_alike_by_square_by_side_or_not_at_all():
    found = token_likeness("2-head")
    assert (found.grouping, found.nearest) == ("square", [*range(9, 18), *range(9)])
    assert found.sentence.startswith("X4 and O4 came out alike")
    by_side = untrained(ModelConfig())
    by_side.embed.weight.data[:9] += 1
    by_side.embed.weight.data[9:] -= 1
    assert token_likeness(by_side).grouping == "side"
    # In by-hand the two likenesses tie. In the last, nearest tokens share a side, but barely.
    for model in (UNTRAINED, "by-hand", "imitation/2-head"):
        assert token_likeness(model).grouping is None


def test_order_matters_only_to_a_model_that_can_see_it():
    assert caption_order("2-head").changed > 0.5
    assert caption_order("no-pos").sentence.startswith("It ignores the order")
    assert caption_order(UNTRAINED).sentence.startswith("It hardly notices")


def test_a_head_s_caption_names_the_ages_and_marks_that_it_reads():
    assert [(head.ages, head.gathers) for head in caption_heads("by-hand")] == [
        ((1, 3), "mostly the mover's own marks"),
        ((0, 2), "mostly the opponent's marks"),
        ((4, 5), "mostly the two marks that are about to fade"),
    ]
    assert [head.ages for head in caption_heads("2-head")] == [(2,), (1,)]
    for head in (*caption_heads(UNTRAINED), *caption_heads("no-pos")):
        assert head.ages == ()
        assert "no fixed distance" in head.sentence and "about equally" in head.sentence


def test_a_head_that_changes_its_job_with_the_turn_gets_a_caption_for_each():
    model = load("by-hand")
    attention, dimension = model.block(0).attention, by_hand.DIMENSION
    attention.query.weight.data[13, dimension["O to move"]] = 1000  # head 0, 2 moves back
    first, second, _ = caption_heads(model)
    assert {side: one.ages for side, one in first.by_side.items()} == {"X": (1, 3), "O": (2,)}
    assert first.sentence.startswith("With X to move") and not second.by_side


def test_values_and_outputs_read_as_boards_unless_a_head_is_too_narrow_or_untrained():
    seen = trace("2-head", MID_GAME)
    squares = np.eye(9)[list(MID_GAME.moves)]
    for head, readers in enumerate(fit_head_readers("2-head")):
        assert readers.value.holds and readers.output.holds
        assert readers.value.read(seen["blocks.0.v"][head, 1:]) == pytest.approx(squares, abs=0.2)
        weighted = seen.attention(head)[1:] @ squares
        assert readers.output.read(seen["blocks.0.z"][head, -1]) == pytest.approx(
            weighted, abs=0.05
        )
    for model in (UNTRAINED, "smallest"):
        assert not any(one.value.holds or one.output.holds for one in fit_head_readers(model))


def test_the_stream_holds_the_board_after_attention_and_not_before():
    readers = fit_board_readers("2-head")
    reader = readers["attention"]
    assert reader.accuracy > 0.99 > 0.85 > reader.untrained_accuracy
    assert reader.holds and not readers["embedding"].holds
    for game in (BLOCK, MID_GAME, LONG_GAME):
        truth = ["mine" if o == game.to_move else "theirs" if o else "empty" for o in game.board]
        assert reader.read(trace("2-head", game)[reader.tensor][-1], game.to_move) == truth
    assert not fit_board_readers("no-pos")["attention"].holds


def test_the_mlp_s_effect_is_what_its_neurons_were_set_to_add():
    effect = mlp_effect("by-hand", BLOCK)
    assert effect.before == pytest.approx(dict.fromkeys(BLOCK.legal_moves, 0), abs=1e-4)
    assert effect.after[2] - effect.after[3] == pytest.approx(4)
    assert "was a tie of 6 squares, and is now square 2" in effect.sentence
    assert "favours no free square" in mlp_effect("by-hand", "X0").sentence
    for model, game, reason in (
        ("no-MLP", BLOCK, "no MLP"),
        ("no-res", BLOCK, "Without residual"),
        ("2-head", FINISHED, "game is over"),
    ):
        with pytest.raises(InputError, match=reason):
            mlp_effect(model, game)
