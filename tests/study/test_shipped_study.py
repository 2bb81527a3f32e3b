"""The study that ships: that it is of the shipped weights, and that the docs quote it."""

import re

import pytest
from support import ROOT

from tictacformer import load, parse_game, predict, solve
from tictacformer.evaluation.mistakes import describe_choice
from tictacformer.runs.folder import Run
from tictacformer.storage.shipped import SHIPPED
from tictacformer.study import read_study, why_heads
from tictacformer.study.comparisons import COMPARISONS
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
    _, table, *answers, holdout, _ = printed.split("\n\n")
    assert len(answers) == 6
    assert "\n\n".join(answers) in PAGE
    assert table in PAGE
    assert " ".join(holdout.split("\n", 1)[1].split()) in " ".join(PAGE.split())


def test_the_docs_example_runs(capsys):
    example, _ = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    exec(example, {})
    assert "residual stream" in capsys.readouterr().out


def goes_wrong(name, games):
    """On the board, where illegal tokens are set aside."""
    return any(predict(name, game).top_move not in solve(game).safe for game in games)


def test_the_stored_failures_happen_on_the_shipped_weights():
    for name, failure in read_study()["failures"].items():
        if failure:
            games = [parse_game(moves) for moves in failure["games"]]
            assert goes_wrong(name, games), name
            choice = describe_choice(games[0], predict(name, games[0]).top_token)
            assert len(games) > 1 or choice in failure["what"]


def test_only_the_model_without_the_part_goes_wrong_in_the_position_to_try():
    for compare in COMPARISONS.values():
        for trial in compare(None).trials:
            games = [parse_game(moves) for moves in trial.games]
            assert [goes_wrong(name, games) for name in trial.shipped] == [False, True], trial


def test_the_heads_example_is_of_the_very_runs_that_the_answer_counts():
    (trial,) = why_heads().trials
    for name, result in zip(trial.shipped, (trial.whole, trial.lacking), strict=True):
        first_seed = read_study()["models"][result.name][0]
        assert (
            Run(ROOT / "checkpoints", name).history().column("loss") == first_seed["curves"]["loss"]
        )


def test_no_pos_gives_one_answer_where_two_are_needed():
    study = read_study()
    assert study["examples"]["no-pos"]["games"] == study["failures"]["no-pos"]["games"]
    first, second = map(parse_game, study["failures"]["no-pos"]["games"])
    assert sorted(first.moves) == sorted(second.moves)
    assert not set(solve(first).safe) & set(solve(second).safe)
    model = load("no-pos")
    assert predict(model, first).logits == pytest.approx(predict(model, second).logits, abs=1e-3)
