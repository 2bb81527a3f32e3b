"""The headline claims, recomputed from the weights that ship."""

import pytest

from tictacformer import certify, evaluate, load
from tictacformer.model.config import variant_config
from tictacformer.storage.checkpoint import read_info
from tictacformer.storage.shipped import SHIPPED


@pytest.mark.parametrize("name", ["1-head", "2-head"])
def test_perfect_at_temperature_0_and_fallible_above_it(name):
    report = evaluate(name, seed=20_261)
    assert report.certificate.certified
    assert (report.short.safe, report.long.safe, report.short.best, report.long.best) == (1,) * 4
    assert report.openings == pytest.approx(dict.fromkeys([1, 3, 5, 7], 0.25), abs=0.03)
    assert report.matches["perfect"]["X"].wins == report.matches["perfect"]["O"].losses == 500
    figures = report.temperature
    assert figures.safe_at_default >= 0.98
    assert figures.safe_at_2 <= 0.85
    assert figures.moved >= 0.75
    assert figures.illegal_at_1 <= 0.01


@pytest.mark.parametrize("name", [name for name in SHIPPED if name != "by-hand"])
def test_each_shipped_model_is_what_its_name_says(name):
    (folder, _, variant), training = name.rpartition("/"), read_info(name).training
    assert load(name.upper()).config == variant_config(variant)
    assert (training["recipe"] == "imitation", training["seed"]) == (folder == "imitation", 0)


def test_the_controls_are_of_the_right_size():
    sizes = {name: load(name).parameter_count for name in ("1-head", "no-MLP-wide", "smallest")}
    assert sizes["no-MLP-wide"] == pytest.approx(sizes["1-head"], rel=0.01)
    assert sizes["smallest"] < sizes["1-head"]
    assert certify("smallest").certified
