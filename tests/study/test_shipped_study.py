"""The study that ships: that it is of the shipped weights, and that the docs quote it."""

import re

import pytest
from support import ROOT

from tictacformer import load, parse_game, predict, solve
from tictacformer.data.tokenizer import square_of
from tictacformer.evaluation.mistakes import describe_choice
from tictacformer.model.config import SHIPPED
from tictacformer.study import read_study
from tictacformer.study.comparisons import COMPARISONS
from tictacformer.study.questions import PAIRS
from tictacformer.training.config import PRESET_STEPS

PAGE = (ROOT / "docs" / "study.md").read_text("utf-8")


def test_it_has_three_seeds_of_each_model_and_its_pairs_are_fair():
    study = read_study()
    assert study["steps"] == PRESET_STEPS["default"]
    assert set(study["models"]) == set(SHIPPED) - {
        "smallest",
        "by-hand",
        "study/1-head",
        "study/2-head",
    }
    for runs in study["models"].values():
        found = [(run["settings"]["seed"], run["settings"]["edition"]) for run in runs]
        assert found == [(seed, 2) for seed in range(3)]
    assert not any("Take care" in compare(study).answer for compare in COMPARISONS.values())


def test_the_docs_print_what_the_command_prints(cli):
    printed = re.sub(r"\n  Try .*", "", cli("study").partition("\n\nTypical")[0])
    _, table, *answers, holdout = printed.split("\n\n")
    assert len(answers) == 6
    assert "\n\n".join(answers) in PAGE
    assert table in PAGE
    assert " ".join(holdout.split("\n", 1)[1].split()) in " ".join(PAGE.split())


def test_the_docs_example_runs(capsys):
    (example,) = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    exec(example, {})
    assert "residual stream" in capsys.readouterr().out


def test_the_stored_failures_happen_on_the_shipped_weights():
    for name, failure in read_study()["failures"].items():
        if failure and len(failure["games"]) == 1:
            game = parse_game(failure["games"][0])
            assert describe_choice(game, predict(name, game).top_token) in failure["what"]


@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: pair.lacking)
def test_the_shipped_pair_differ_on_the_position_to_try(pair):
    example = read_study()["examples"][pair.lacking]
    games = [parse_game(moves) for moves in example["games"]]

    def always_safe(name):
        answers = (predict(name, game) for game in games)
        return all(
            a.top_token in a.legal_tokens and square_of(a.top_token) in solve(a.game).safe
            for a in answers
        )

    def on_safe(name):
        chances = predict(name, games[0], 1).move_probabilities
        return sum(chances[square] for square in solve(games[0]).safe)

    if example["errors"]["lacking"] > example["errors"]["whole"]:
        assert always_safe(pair.whole)
        assert not always_safe(pair.lacking)
    else:
        assert on_safe(pair.whole) > on_safe(pair.lacking) + 0.1


def test_no_pos_gives_one_answer_where_two_are_needed():
    study = read_study()
    assert study["examples"]["no-pos"]["games"] == study["failures"]["no-pos"]["games"]
    first, second = map(parse_game, study["failures"]["no-pos"]["games"])
    assert sorted(first.moves) == sorted(second.moves)
    assert not set(solve(first).safe) & set(solve(second).safe)
    model = load("no-pos")
    assert predict(model, first).logits == pytest.approx(predict(model, second).logits, abs=1e-3)
