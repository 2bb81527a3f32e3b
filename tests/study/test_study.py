"""The study: how it is run and kept, and that its words follow its figures."""

import copy
import json
import shutil
from dataclasses import replace
from functools import partial, reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
import torch
from support import FIXTURES

from tictacformer import InputError, ModelConfig, evaluate, load, parse_game, predict, save, solve
from tictacformer.data.generator import generate_games
from tictacformer.evaluation.failures import loss_with_and_without_future
from tictacformer.evaluation.reference_players import rate as rate_model
from tictacformer.model.transformer import untrained
from tictacformer.runs.folder import Run
from tictacformer.storage.fingerprint import ChangedModelWarning
from tictacformer.study import (
    measures,
    read_study,
    why_causal_mask,
    why_heads,
    why_mlp,
    why_residuals,
)
from tictacformer.study.comparisons import COMPARISONS
from tictacformer.study.contrast import Contrast, rate
from tictacformer.study.depth import through_the_blocks
from tictacformer.study.examples import shipped_examples
from tictacformer.study.imitation import TeacherComparison
from tictacformer.study.questions import PAIRS, QUESTIONS, missing_parts


@pytest.fixture
def study():
    """The version 2 fixture, with its one seed made three that are alike."""
    study = read_study(FIXTURES / "study-v2.json")
    for runs in study["models"].values():
        runs[:] = [copy.deepcopy(runs[0]) for _ in range(3)]
    return study


def set_errors(study, name, *errors):
    for run, error in zip(study["models"][name], errors, strict=True):
        run["short"]["safe"] = 1 - error


@pytest.fixture(scope="module")
def one_report():
    return evaluate(FIXTURES / "run-v1" / "2-head.safetensors")


@pytest.fixture
def evaluated(monkeypatch, one_report):
    """`evaluate` takes seconds and has its own tests. This notes which files it is asked about."""
    asked = []

    def note(path):
        asked.append(path)
        return replace(one_report, parameters=load(path).parameter_count, holdout=one_report.short)

    monkeypatch.setattr(measures, "evaluate", note)
    return asked


@pytest.mark.usefixtures("one_core", "rough_history")
def test_a_small_study_runs_from_one_command_and_a_rerun_measures_nothing(
    cli, monkeypatch, evaluated
):
    stored = read_study(FIXTURES / "study-v2.json")
    # These two measures have their own tests, at full size.
    few = generate_games(20)
    monkeypatch.setattr("tictacformer.evaluation.failures.generate_games", lambda *_, **__: few)
    monkeypatch.setattr("tictacformer.study.depth.SAMPLE", 32)
    monkeypatch.setattr("tictacformer.study.conduct.shipped_failures", lambda: stored["failures"])
    monkeypatch.setattr("tictacformer.study.conduct.shipped_examples", lambda: stored["examples"])
    teacher = partial(TeacherComparison, 0.8, 0.9, 0.7)
    monkeypatch.setattr("tictacformer.study.conduct.beside_teacher", teacher)
    command = ("study", "--out", "study", "--seeds", 1, "--steps", 1, "--openings", 2)
    printed = cli(*command)
    study = read_study("study/study.json")
    assert all(question.title in printed for question in QUESTIONS.values())
    assert "Take care" not in printed
    assert "It beats its teacher" in printed
    assert list(study["models"]) == list(stored["models"])
    for name, (run,) in study["models"].items():
        assert run["parameters"] == load(name).parameter_count
        assert run["settings"]["variant"] == name.removeprefix("imitation/")
        assert (run["settings"]["recipe"] == "imitation") == name.startswith("imitation/")
    assert study["holdout"]["runs"][0]["settings"]["holdout"] == 0.2
    elo = study["tournament"]["elo"]
    assert elo["perfect"]["elo"] > elo["2-head"]["elo"]

    evaluated.clear()
    monkeypatch.setattr(measures, "round_robin", None)
    assert cli(*command) == printed
    assert not evaluated


def test_a_run_is_measured_again_when_its_weights_or_its_code_change(evaluated, monkeypatch):
    shutil.copytree(FIXTURES / "run-v1", "run")
    run = Run(Path("run"), "2-head")
    first = measures.measure_run(run)
    assert measures.measure_run(run) == first
    assert len(evaluated) == 1
    Path("run/2-head.measured.json").write_text("{")
    assert measures.measure_run(run) == first
    save(untrained(ModelConfig(heads=2), 1), run.checkpoint)
    second = measures.measure_run(run)
    assert second["future"] != first["future"]
    monkeypatch.setattr("tictacformer.model.transformer.MLP.forward", lambda _, x, hook: x)
    with pytest.warns(ChangedModelWarning):
        assert measures.measure_run(run)["future"] != second["future"]


def test_kept_measurements_of_version_1_are_used_for_their_own_subject_alone():
    path = Path(shutil.copy(FIXTURES / "measurements-v1.json", "."))
    assert measures._kept(path, "two models 2", dict)["1-head"]["random"]["wins"] == 4
    other = {"2-head": {"random": {"wins": 0, "draws": 1, "losses": 3}}}
    assert measures._kept(path, "other models 2", lambda: other) == other


def test_the_measured_files_of_release_1_1_are_used_unless_a_figure_is_damaged(
    evaluated, monkeypatch
):
    for fixture in ("run-v1", "measured-v1"):
        shutil.copytree(FIXTURES / fixture, "run", dirs_exist_ok=True)
    run, path = Run(Path("run"), "2-head"), Path("run/2-head.measured.json")
    stored = json.loads(path.read_text())
    played = json.loads(Path("run/tournament/seed-0.measured.json").read_text())
    # The subject is a hash of logits, whose last bits depend on the processor.
    monkeypatch.setattr(measures, "_fingerprint", lambda models: stored["subject"])
    monkeypatch.setattr(measures, "round_robin", None)
    assert measures.play_round({"2-head": run}, 0, 2, run.folder) == played["figures"]
    assert measures.measure_run(run).items() >= stored["figures"].items()
    assert not evaluated

    figures = stored["figures"]
    without_future = {key: figures[key] for key in figures.keys() - {"future"}}
    for damaged in (figures | {"safe_early": np.nan}, figures | {"short": None}, without_future):
        path.write_text(json.dumps(stored | {"figures": damaged}))
        again = measures.measure_run(run)
        assert again["safe_early"] == pytest.approx(figures["safe_early"], abs=0.01)
        assert again["future"] == pytest.approx(figures["future"], abs=0.001)
    assert len(evaluated) == 3


@pytest.mark.parametrize("version", [1, 2])
def test_each_version_of_the_file_prints(cli, version):
    printed = cli("study", "--file", FIXTURES / f"study-v{version}.json")
    assert "imitation/no-res" in printed
    table = printed.split("\n\n")[1]
    assert "certified" in table and "mistakes" not in table
    assert ("Why the MLP?" in printed) == (version == 2)


@pytest.mark.parametrize(
    ("keys", "value", "said"),
    [
        (("models", "no-norm"), ..., "models.no-norm is missing"),
        (("examples", "no-res"), ..., "examples.no-res is missing"),
        (("tournament", "elo", "1-head"), ..., "elo.1-head is missing"),
        (("models", "no-pos", 0, "short", "safe"), float("nan"), "short.safe is NaN"),
        (("models", "no-pos", 0, "loss"), None, "loss is null"),
    ],
)
def test_a_file_that_lacks_a_figure_is_refused_with_its_name(refused, study, keys, value, said):
    holder = reduce(getitem, keys[:-1], study)
    if value is ...:
        del holder[keys[-1]]
    else:
        holder[keys[-1]] = value
    Path("study.json").write_text(json.dumps(study))
    for options in ((), ("--json",)):
        assert said in refused("study", "--file", "study.json", *options)


def test_a_file_whose_seeds_disagree_in_length_is_refused(refused, study):
    study["models"]["4-block"][1]["blocks"]["trained"]["size"].pop()
    Path("study.json").write_text(json.dumps(study))
    assert "study.json is damaged" in refused("study", "--file", "study.json")


def test_a_study_without_the_pairs_says_how_to_add_them():
    for wrong in (read_study(FIXTURES / "study-v1.json"), "study.json"):
        with pytest.raises(InputError, match="study --out"):
            why_mlp(wrong)


@pytest.mark.parametrize("key", QUESTIONS)
@pytest.mark.parametrize(
    ("errors", "said"),
    [
        ((0.3, 0.4, 0.5), "makes 400 mistakes in 1,000 moves, instead of 20."),
        ((0.001, 0.002, 0.003), "does better: it makes 2 mistakes in 1,000 moves, instead"),
        ((0.025, 0.4, 0.475), "no clear change: the model makes 300 mistakes in 1,000"),
    ],
)
def test_an_answer_follows_the_figures_whichever_way_they_fall(study, key, errors, said):
    pair = QUESTIONS[key].pairs[0]
    set_errors(study, pair.whole, 0.01, 0.02, 0.03)
    set_errors(study, pair.lacking, *errors)
    assert said in COMPARISONS[key](study).answer


@pytest.mark.parametrize(
    ("whole", "lacking", "main", "said"),
    [
        ((0.01, 0.01), (0.02, 0.03), (0.5, 0.5), "the gap is smaller"),
        ((0.01, 0.01), (0.4, 0.4), (0.5, 0.5), "matters too"),
        ((0.01, 0.01), (0.4, 0.4), (0.1, 0.1), "does help"),
        ((0.02, 0.03), (0.01, 0.01), (0.5, 0.5), "is no help"),
        ((0.01, 0.03), (0.02, 0.04), (0.5, 0.5), "no clear difference"),
        ((0.01,), (0.9,), (0.5, 0.5), "one seed cannot tell"),
        ((0, 0), (0, 0), (0.5, 0.5), "which is the same"),
        ((0, 0), (0.01, 0.01), (0.5, 0.5), "and 0 with it."),
        ((0.0003, 0.0003), (3e-6, 3e-6), (0.5, 0.5), "under 1 mistake in 10,000 moves"),
        ((0.0051, 0.0051), (0.0054, 0.0054), (0.5, 0.5), "54 mistakes in 10,000 moves"),
    ],
)
def test_the_limits_say_when_a_part_does_not_matter(whole, lacking, main, said):
    assert said in Contrast(whole, lacking).beside(Contrast((0.1, 0.1), main), "Here")


def test_an_error_rate_keeps_two_figures():
    shown = [rate(share) for share in (0, 1 / 87_314, 0.0051, 0.034, 0.34, 0.9999)]
    assert shown == ["0%", "0.0011%", "0.51%", "3.4%", "34%", "99%"]


def test_the_residual_answer_gives_the_gradient_the_mistakes_and_the_certificates(study):
    set_errors(study, "4-block", 0.1, 0.1, 0.1)
    set_errors(study, "4-block-no-res", 0.8, 0.8, 0.8)
    set_errors(study, "1-head", 0.005, 0.005, 0.005)
    set_errors(study, "no-res", 0.012, 0.012, 0.012)
    study["models"]["no-res"][1]["certificate"]["certified"] = True
    for first, said in ((0.01, "fades"), (1.5, "gets through"), (9, "swells")):
        for name, gradient in (("4-block", 1), ("4-block-no-res", first)):
            for run in study["models"][name]:
                run["blocks"]["untrained"]["gradient"] = [gradient, 5, 5, 5]
        comparison = why_residuals(study)
        assert (
            f"gradient {said}: its size is {first} without the stream, and 1 with it"
            in comparison.evidence
        )
    assert "12 mistakes in 1,000 moves without the part, and 5 with it" in comparison.limits
    assert "Of 3 runs each, 1 can be certified without it, and 0 with it" in comparison.limits


def test_a_reason_is_given_only_when_it_was_measured(study):
    assert "read the answer" not in why_causal_mask(study).evidence
    for run in study["models"]["imitation/no-causal"]:
        run["future"] = {"with": 0.01, "without": 9.0}
    assert "is 0.01" in why_causal_mask(study).evidence
    assert "read the answer" in why_causal_mask(study).evidence

    set_errors(study, "2-head", 0, 0, 0)
    set_errors(study, "1-head", 0.01, 0.01, 0.01)
    for errors, caught_up in ((3, True), (800, False)):
        study["examples"]["1-head"]["errors"] = {"whole": 0, "lacking": errors}
        assert ("catches up" in why_heads(study).limits) == caught_up


def test_a_collapse_is_reported_for_the_runs_that_ignore_the_game(study):
    for run, signal in zip(study["models"]["4-block-no-res"], (0.9, 0.8, 0.7), strict=True):
        run["blocks"]["trained"]["signal"][-1] = signal
    assert "collapsed" not in why_residuals(study).answer
    run["blocks"]["trained"]["signal"][-1] = 1e-9
    assert "4-block-no-res collapsed in training: 1 of its 3 runs" in why_residuals(study).answer


def test_a_pair_that_was_not_trained_alike_is_called_out(study):
    assert "Take care" not in why_mlp(study).answer
    del study["models"]["1-head"][0]["settings"]["edition"]  # as in a folder that 1.0 began
    assert "1-head and no-MLP-wide were not trained" in why_mlp(study).answer


def test_each_pair_differs_in_its_part_alone():
    for question in QUESTIONS.values():
        for pair in question.pairs:
            whole, lacking = (load(name).config for name in pair.names)
            assert not missing_parts(whole)
            assert missing_parts(lacking) == [question] * (question.key != "heads")
            assert whole.depth == lacking.depth
    sizes = [load(name).parameter_count for name in ("1-head", "no-MLP-wide")]
    assert sizes[1] == pytest.approx(sizes[0], rel=0.03)
    assert len({pair.lacking for pair in PAIRS}) == len(PAIRS)  # The file's examples go by it.


def test_the_measures_of_depth_see_a_block_that_passes_nothing_on():
    model = untrained(ModelConfig(depth=3, residual=False))
    before = through_the_blocks(model)
    assert min(before["gradient"]) > 0
    assert all(weight.grad is None for weight in model.parameters())
    with torch.no_grad():
        model.block(1).mlp.contract.weight.zero_()
        model.block(1).mlp.contract.bias.copy_(torch.tensor([2.0, -2.0]).repeat(16))
    after = through_the_blocks(model)
    assert after["gradient"][0] == 0 < after["gradient"][2]
    assert after["signal"][:2] == before["signal"][:2]
    assert (after["signal"][2], after["size"][2]) == (0, 2)


def test_the_loss_with_and_without_the_future_is_of_the_models_own_forward():
    model = load("1-head")
    model.register_forward_hook(lambda _, tokens, logits: logits * 0)
    losses = loss_with_and_without_future(model, "imitation")
    assert losses == pytest.approx({"with": np.log(20), "without": np.log(20)})


def test_the_position_to_try_is_one_on_which_the_pair_differ():
    pair = QUESTIONS["mask"].pairs[0]  # whose worst mistakes are illegal, and so never played
    (example,) = shipped_examples([pair]).values()
    (game,) = map(parse_game, example["games"])
    assert [predict(name, game).top_move in solve(game).safe for name in pair.names] == [
        True,
        False,
    ]
    assert 5 * example["errors"]["whole"] < example["errors"]["lacking"]
    assert json.loads(json.dumps(example)) == example


def test_elo_against_the_reference_players_ranks_models_by_their_play():
    strong, weak, illegal = map(
        rate_model, (load("2-head"), load("no-MLP"), untrained(ModelConfig()))
    )
    assert strong.low > weak.high > weak.low > 0 > illegal.high
