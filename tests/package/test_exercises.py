"""The notebooks: their solutions run, and their checks name what a learner got wrong."""

import importlib
import json
from functools import cache

import pytest
from support import ROOT

from tictacformer import parse_game

EXERCISES = ROOT / "exercises"
BLANK = "raise NotImplementedError  # Your turn."
NOTEBOOKS = ("1-attention", "2-training", "3-board", "4-by-hand")


@pytest.fixture(autouse=True)
def checks(monkeypatch):
    monkeypatch.syspath_prepend(EXERCISES)
    return importlib.import_module("checks")


def cells(path):
    return json.loads((EXERCISES / f"{path}.ipynb").read_text("utf-8"))["cells"]


def code_of(path):
    return ["".join(cell["source"]) for cell in cells(path) if cell["cell_type"] == "code"]


@cache
def solved(notebook):
    """The names that are left once every cell of the solution has run."""
    names = {}
    for source in code_of(f"solutions/{notebook}"):
        exec(source, names)
    return names


def test_the_learner_s_own_model_is_certified_and_can_be_broken():
    names = solved("1-attention")
    assert names["certificate"].certified and not names["broken"].certified


def test_the_loop_learns_and_cannot_learn_order_without_positions():
    names = solved("2-training")
    assert names["rates"]["whole"].safe > names["rates"]["no positions"].safe + 0.03 > 0.5
    assert names["gaps"]["no positions"] < 1e-4 < 0.01 < names["gaps"]["whole"]


def test_the_probe_and_the_push_beat_their_controls():
    names = solved("3-board")
    trained, untrained, guess = names["accuracies"].values()
    assert trained > untrained + 0.1 > guess + 0.1
    pushed, at_random = (sum(flags) / len(flags) for flags in names["changed"].values())
    assert pushed > at_random + 0.25


@pytest.mark.parametrize("notebook", NOTEBOOKS)
def test_an_exercise_is_its_solution_without_the_answers(notebook):
    solution = [cell for cell in cells(f"solutions/{notebook}") if cell["id"] != "path"]
    for blank, filled in zip(cells(notebook), solution, strict=True):
        is_answer = "answer" in blank["metadata"].get("tags", [])
        assert (blank != filled) == is_answer
        assert not blank.get("outputs")
        if is_answer and blank["cell_type"] == "code":
            before, after = "".join(blank["source"]).split(BLANK)
            assert "".join(filled["source"]).startswith(before)
            assert "".join(filled["source"]).endswith(after)
            assert "checks.check_" in after


# The notebook, the check, a piece of the solution, what a learner writes instead, and the message.
MISTAKES = """
1 | mask | pos[None, :] > | pos[None, :] < | transposed
1 | mask | arange(seq) | arange(5) | not with 8 tokens
1 | attention | -torch.inf | 0 | Use -inf
1 | attention | q @ k.transpose(-2, -1) / d**0.5 | k @ q.mT | not divided by √d. Queries and keys
1 | attention | return pattern @ v | return pattern | shape is .2, 3, 5, 5.
1 | attention | return pattern @ v | pattern @ v | `return` missing
1 | heads | seq, self.heads, -1).transpose(1, 2) | self.heads, seq, -1) | mixes up positions
1 | heads | self.heads, -1) | 2, 16) | not with 2 games of 7 tokens
1 | block | stream + self.attention | self.attention | Attention's output replaces
1 | model | + self.pos_embed | + 0 * self.pos_embed | No positions
2 | loss | softmax(dim=1) | softmax(dim=0) | wrong axis
2 | loss | .log().mean() | .sum() | log is missing. Take the mean
2 | loss | .mean() | .mean().item() | No gradient
2 | step | optimiser.zero_grad() | pass | zero_grad
2 | step | [batch.labelled] | .flatten(0, 1) | no label
2 | step | optimiser.step() | optimiser.zero_grad(); optimiser.step() | No weight moved
2 | step | loss.item() | 0.0 | does not return the loss
2 | fit | (128, seed) | (128) | one batch again
2 | fit | step(model, optimiser, | step(model, torch.optim.AdamW(model.parameters()), | made anew
3 | board | game.to_move: MINE | "X": MINE | X and O
3 | stream | resid_mid | resid_pre | before attention
3 | stream | trace(model, | trace(tictacformer.load('2-head'), | not with another model
3 | probe | new_inputs @ | inputs @ | fitted to
3 | direction | - streams[labels == EMPTY] | - 0 * streams | not a direction
4 | neuron | reads, -1, | reads, 0, | That is an OR
4 | neuron | {board} | mine | not with another board
4 | neuron | play { | move { | no dimension named
4 | player | : 0.5 for | : 0 for | does not beat
4 | player | : 0.5 for | : 30 for | illegal in
""".strip().splitlines()


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_check_names_the_mistake(mistake, checks):
    number, check, right, wrong, message = mistake.split(" | ")
    notebook = NOTEBOOKS[int(number) - 1]
    (source,) = (s for s in code_of(f"solutions/{notebook}") if f"checks.check_{check}(" in s)
    assert right in source
    with pytest.raises(checks.Mistake, match=message):
        exec(source.replace(right, wrong), dict(solved(notebook)))


ZERO_FIRST = "optimiser.zero_grad()\n    loss.backward()\n    optimiser.step()"
ZERO_LAST = "loss.backward()\n    optimiser.step()\n    optimiser.zero_grad()"


@pytest.mark.parametrize(
    ("check", "given", "as_good"),
    [
        ("step", ZERO_FIRST, ZERO_LAST),
        ("fit", "    return [", "    model(labelled_batch(2).tokens)\n    return ["),
    ],
)
def test_another_right_answer_passes_too(check, given, as_good, capsys):
    names = dict(solved("2-training"))
    (source,) = (s for s in code_of("solutions/2-training") if f"checks.check_{check}(" in s)
    assert given in source
    exec(source.replace(given, as_good), names)
    assert capsys.readouterr().out.endswith("Correct.\n")


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("6 5 4 3 0 8", "different tokens"),
        ("5 8 4 3 0 6", "last moves differ"),
        ("4 6 5 3 0 8", "Square 2 is a best move in both"),
    ],
)
def test_the_two_games_must_look_alike_and_need_different_moves(other, message, checks):
    with pytest.raises(checks.Mistake, match=message):
        checks.check_twins(parse_game("5 6 4 3 0 8"), parse_game(other))
