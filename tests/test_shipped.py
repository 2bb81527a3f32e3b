"""The headline claims, recomputed from the weights that ship."""

import secrets

import pytest

from tictacformer import evaluate, load, parse_game, predict, solve
from tictacformer.evaluation.failures import loss_with_and_without_future
from tictacformer.model.checkpoint import read_info
from tictacformer.model.config import SHIPPED, VARIANTS
from tictacformer.study.conduct import read_study, shipped_failures
from tictacformer.training.config import PRESET_STEPS


@pytest.mark.parametrize(
    ("name", "short", "long"), [("2-head", 0.999, 0.997), ("1-head", 0.995, 0.99)]
)
def test_the_floors_hold_on_fresh_histories(name, short, long):
    seed = secrets.randbits(32)
    print("seed", seed)
    report = evaluate(name, seed)
    assert report.certificate.certified
    assert report.short.safe >= short
    assert report.long.safe >= long
    assert min(report.short.best, report.long.best) >= 0.98
    assert sorted(report.openings) == [1, 3, 5, 7]
    assert min(report.openings.values()) >= 0.15
    assert report.matches["perfect"]["X"].wins == report.matches["perfect"]["O"].losses == 500


@pytest.mark.parametrize("name", SHIPPED)
def test_every_variant_had_the_same_recipe_and_budget(name):
    info, (recipe, _, variant) = read_info(name), name.rpartition("/")
    assert info.config == VARIANTS[variant]
    assert (info.training["recipe"], info.training["seed"]) == (recipe or "solver", 0)
    assert info.training["steps"] == PRESET_STEPS["full"]


def test_the_study_is_of_the_default_preset():
    study = read_study()
    assert (study["steps"], set(study["models"])) == (PRESET_STEPS["default"], set(SHIPPED))
    assert {len(runs) for runs in study["models"].values()} == {3}


def test_the_stored_failures_are_those_of_the_shipped_weights():
    def games(failures):
        return {name: failure and failure["games"] for name, failure in failures.items()}

    assert games(read_study()["failures"]) == games(shipped_failures())


def test_no_pos_gives_one_answer_where_two_are_needed():
    first, second = map(parse_game, read_study()["failures"]["no-pos"]["games"])
    assert sorted(first.moves) == sorted(second.moves)
    assert not set(solve(first).safe) & set(solve(second).safe)
    model = load("no-pos")
    assert predict(model, first).logits == pytest.approx(predict(model, second).logits, abs=1e-3)


def test_imitation_without_the_causal_mask_reads_the_answer():
    cheat, honest = (
        loss_with_and_without_future(load(f"imitation/{name}"), "imitation")
        for name in ("no-causal", "1-head")
    )
    assert honest["with"] == pytest.approx(honest["without"])
    assert cheat["with"] < honest["with"] / 4
    assert cheat["without"] > honest["without"] * 2
