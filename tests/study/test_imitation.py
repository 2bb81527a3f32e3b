"""The generator's safe rate, and the imitation model's beside it."""

from dataclasses import asdict

import numpy as np
import pytest
from support import ROOT

from tictacformer.data.generator import generate_games
from tictacformer.data.labels import token_labels
from tictacformer.formatting import percent
from tictacformer.solvers.positions import EMPTY_BOARD
from tictacformer.solvers.retrograde import solution
from tictacformer.study import beside_teacher, read_study
from tictacformer.study.imitation import TeacherComparison, generator_on_safe


@pytest.mark.parametrize("random_moves", [0, 0.3, 0.8, 1])
def test_the_generator_s_expected_rate_is_what_its_games_show(random_moves):
    games = generate_games(40_000, seed=0, random_moves=random_moves, max_moves=6)
    turns = games.examples(games.turns)
    safe = token_labels().safe[turns.positions, turns.next_tokens]
    expected = generator_on_safe(random_moves)[turns.positions]
    first = turns.positions == EMPTY_BOARD
    assert safe[first].mean() == pytest.approx(expected[first].mean(), abs=0.006)
    # Later, a position also hints at how careful its players are, which the formula leaves out.
    later = (solution().positions.depth[turns.positions] >= 4) & solution().critical[
        turns.positions
    ]
    assert safe[later].mean() == pytest.approx(np.mean(expected[later]), abs=0.015)


def test_the_shipped_imitation_model_beats_its_teacher_as_the_docs_say():
    result = beside_teacher("imitation/2-head")
    assert result.sampled < result.generator < result.greedy
    assert asdict(result) == pytest.approx(read_study()["teacher"], abs=1e-4)
    page = (ROOT / "docs" / "results.md").read_text("utf-8")
    for rate in (result.generator, result.greedy, result.sampled):
        assert percent(rate, 1) in page


def test_the_sentence_follows_the_figures():
    said = str(TeacherComparison(generator=0.8, greedy=0.9, sampled=0.7))
    assert said.startswith("It beats its teacher.")
    assert [word for word in said.replace(".", "").split() if word.endswith("00")] == (
        ["200", "1,000", "100", "300"]
    )
    assert str(TeacherComparison(0.8, 0.75, 0.7)).startswith("It does not beat its teacher.")
